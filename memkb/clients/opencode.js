import { spawnSync } from "node:child_process";
import { resolve } from "node:path";

// What both versions of OpenCode need, for the sessions of one folder.
function memkbIn(directory) {
  const tell = (event, session, fields = {}) => ask({ event, session, cwd: directory, ...fields });
  const call = (tool, args) => ({ tool_name: tool, tool_input: args, cwd: resolve(directory, args?.workdir ?? ".") });
  const briefings = new Map(); // the system text is built again for every request

  return {
    tell,
    async briefing(session, show) {
      if (!briefings.has(session)) {
        briefings.set(session, tell("start", session));
        const { notice } = await briefings.get(session);
        if (notice) show?.(notice);
      }
      return (await briefings.get(session)).context;
    },
    async guard(session, tool, args) {
      const { deny, command } = await tell("before", session, call(tool, args));
      if (command) args.command = command;
      if (deny) throw new Error(deny);
    },
    async advice(session, tool, args, output, exit) {
      return (await tell("after", session, { ...call(tool, args), output, exit })).context;
    },
    // `opencode run --standalone` exits at the end of the turn, and waits for nothing that is asynchronous.
    stopNow(session) {
      const input = JSON.stringify({ event: "stop", session, cwd: directory });
      spawnSync(HOOK, ["opencode"], { input, stdio: ["pipe", "ignore", "ignore"], timeout: 10000 });
    },
    failed: (session, tool, args, output) => tell("failed", session, { ...call(tool, args), output, exit: 1 }),
  };
}

const textOf = (parts) => (Array.isArray(parts) ? parts.map((part) => part.text ?? "").join("\n") : parts);

// Version 1.
async function server({ client, directory }) {
  const memkb = memkbIn(directory);
  const toast = (message) => client.tui?.showToast({ body: { message, variant: "info" } }).catch(() => {});

  return {
    "experimental.chat.system.transform": async ({ sessionID }, output) => {
      const context = sessionID && (await memkb.briefing(sessionID, toast));
      if (context) output.system.push(context);
    },
    "chat.message": async ({ sessionID }, output) => {
      const { context } = await memkb.tell("prompt", sessionID, { prompt: textOf(output.parts) });
      if (!context) return;
      const id = `prt_${Date.now()}memkb`;
      output.parts.push({ id, sessionID, messageID: output.message.id, type: "text", text: context, synthetic: true });
    },
    "tool.execute.before": ({ tool, sessionID }, { args }) => memkb.guard(sessionID, tool, args),
    "tool.execute.after": async ({ tool, sessionID, args }, result) => {
      const output = result.output ?? textOf(result.content);
      const context = await memkb.advice(sessionID, tool, args, output, result.metadata?.exit);
      if (context && result.content) result.content.push({ type: "text", text: context }); // from an MCP server
      else if (context) result.output += `\n${context}`;
    },
    event: async ({ event }) => {
      const { tool, state, sessionID } = event.properties?.part ?? {};
      if (event.type === "message.part.updated" && state?.status === "error") {
        await memkb.failed(sessionID, tool, state.input, state.error);
      }
      if (event.type === "session.compacted") await memkb.tell("compacting", event.properties.sessionID);
      if (event.type === "session.idle") await memkb.tell("stop", event.properties.sessionID);
    },
  };
}

// Version 2. Version 1 calls this too, without tools.
async function setup(ctx) {
  if (!ctx?.tool) return;
  const memkb = memkbIn(ctx.location.directory);
  const sessions = new Set(); // one server has the events of every folder

  await ctx.session.hook("context", async ({ sessionID, system }) => {
    sessions.add(sessionID);
    const text = await memkb.briefing(sessionID);
    if (text) system.push({ type: "text", text });
  });
  await ctx.session.hook("prompt", async ({ sessionID, prompt }) => {
    const { context } = await memkb.tell("prompt", sessionID, { prompt: prompt.text });
    if (context) prompt.text += `\n\n${context}`;
  });
  await ctx.tool.hook("execute.before", ({ sessionID, tool, input }) => memkb.guard(sessionID, tool, input));
  await ctx.tool.hook("execute.after", async ({ sessionID, tool, input, result, error }) => {
    if (!result) {
      await memkb.failed(sessionID, tool, input, error?.message);
      return;
    }
    const output = result.output?.output ?? textOf(result.content);
    const text = await memkb.advice(sessionID, tool, input, output, result.metadata?.exit);
    if (text && Array.isArray(result.content)) result.content.push({ type: "text", text });
    else if (text) result.content = `${result.content ?? ""}\n${text}`;
  });

  async function followEvents() {
    for await (const { type, data } of ctx.event.subscribe()) {
      if (!sessions.has(data?.sessionID)) continue;
      if (type === "session.compaction.ended") await memkb.tell("compacting", data.sessionID);
      if (/^session\.execution\.(succeeded|failed|interrupted)$/.test(type)) memkb.stopNow(data.sessionID);
    }
  }
  followEvents().catch(() => {});
}

export default { id: "memkb", server, setup };
