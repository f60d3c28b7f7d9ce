
export const Memkb = async ({ client, directory }) => {
  const tell = (event, session, fields = {}) => ask({ event, session, cwd: directory, ...fields });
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
      if (tool !== "bash") return;
      const { deny } = await tell("before", sessionID, { command: args.command, cwd: args.workdir ?? directory });
      if (deny) throw new Error(deny);
    },
    "tool.execute.after": async ({ tool, sessionID, args }, result) => {
      if (tool !== "bash") return;
      const fields = { command: args.command, output: result.output, exit: result.metadata?.exit };
      const { context } = await tell("after", sessionID, { ...fields, cwd: args.workdir ?? directory });
      if (context) result.output += `\n${context}`;
    },
    event: async ({ event }) => {
      if (event.type === "session.compacted") await tell("compacting", event.properties.sessionID);
      if (event.type === "session.idle") await tell("stop", event.properties.sessionID);
    },
  };
};
