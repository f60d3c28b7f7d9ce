
export const Memkb = async ({ client, directory }) => {
  const tell = (event, session, fields = {}) => ask({ event, session, cwd: directory, ...fields });
  const call = (tool, args) => ({ tool_name: tool, tool_input: args, cwd: args?.workdir ?? directory });
  const briefings = new Map(); // the system text is built again for every request

  return {
    "experimental.chat.system.transform": async ({ sessionID }, output) => {
      if (!sessionID) return;
      if (!briefings.has(sessionID)) {
        const reply = tell("start", sessionID);
        briefings.set(sessionID, reply);
        const { notice } = await reply;
        if (notice) client.tui?.showToast({ body: { message: notice, variant: "info" } }).catch(() => {});
      }
      const { context } = await briefings.get(sessionID);
      if (context) output.system.push(context);
    },
    "chat.message": async ({ sessionID }, output) => {
      const prompt = output.parts.map((part) => part.text ?? "").join("\n");
      const { context } = await tell("prompt", sessionID, { prompt });
      if (!context) return;
      const id = `prt_${Date.now()}memkb`;
      output.parts.push({ id, sessionID, messageID: output.message.id, type: "text", text: context, synthetic: true });
    },
    "tool.execute.before": async ({ tool, sessionID }, { args }) => {
      const { deny, command } = await tell("before", sessionID, call(tool, args));
      if (command) args.command = command;
      if (deny) throw new Error(deny);
    },
    "tool.execute.after": async ({ tool, sessionID, args }, result) => {
      const output = result.output ?? result.content?.map((part) => part.text ?? "").join("\n");
      const { context } = await tell("after", sessionID, { ...call(tool, args), output, exit: result.metadata?.exit });
      if (context && result.content) result.content.push({ type: "text", text: context }); // from an MCP server
      else if (context) result.output += `\n${context}`;
    },
    event: async ({ event }) => {
      const { tool, state, sessionID } = event.properties?.part ?? {};
      if (event.type === "message.part.updated" && state?.status === "error") {
        await tell("failed", sessionID, { ...call(tool, state.input), output: state.error, exit: 1 });
      }
      if (event.type === "session.compacted") await tell("compacting", event.properties.sessionID);
      if (event.type === "session.idle") await tell("stop", event.properties.sessionID);
    },
  };
};
