
export default function (pi) {
  const tell = (event, ctx, fields = {}) =>
    ask({
      event,
      cwd: ctx.cwd,
      session: ctx.sessionManager.getSessionId(),
      transcript: ctx.sessionManager.getSessionFile(),
      ...fields,
    });
  const call = (event) => ({ tool_name: event.toolName, tool_input: event.input });
  const message = (content) => ({ customType: "memkb", content, display: false });

  pi.on("session_start", async (_, ctx) => {
    const { context, notice } = await tell("start", ctx);
    if (context) pi.sendMessage(message(context));
    if (notice && ctx.hasUI) ctx.ui.notify(notice, "info");
  });
  pi.on("before_agent_start", async (event, ctx) => {
    const { context } = await tell("prompt", ctx, { prompt: event.prompt });
    if (context) return { message: message(context) };
  });
  pi.on("tool_call", async (event, ctx) => {
    const { deny, command } = await tell("before", ctx, call(event));
    if (command) event.input.command = command;
    if (deny) return { block: true, reason: deny };
  });
  pi.on("tool_result", async (event, ctx) => {
    const output = event.structuredContent?.output ?? event.content.map((part) => part.text ?? "").join("\n");
    const exit = event.structuredContent?.exit_code ?? Number(event.isError);
    const { context } = await tell("after", ctx, { ...call(event), output, exit });
    if (!context) return;
    // pi drops the structured result of a reply that does not repeat it.
    return { content: [...event.content, { type: "text", text: context }], structuredContent: event.structuredContent };
  });
  pi.on("session_compact", async (_, ctx) => {
    const { context } = await tell("compacted", ctx);
    if (context) pi.sendMessage(message(context), { deliverAs: "steer" });
  });
  pi.on("agent_end", async (_, ctx) => {
    await tell("stop", ctx);
  });
}
