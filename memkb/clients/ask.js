// Written by `memkb install`, and removed by `memkb uninstall`.
import { spawn } from "node:child_process";

const HOOK = @HOOK@;
const FRONT = @FRONT@;

// Resolves to a program's reply, or to nothing if it could not be started.
function run(program, first, payload) {
  return new Promise((resolve) => {
    try {
      const child = spawn(program, [...first, "@CLIENT@"], { stdio: ["pipe", "pipe", "ignore"], timeout: 10000 });
      const chunks = [];
      child.stdout.on("data", (chunk) => chunks.push(chunk));
      child.on("error", () => resolve());
      child.on("close", () => {
        try {
          resolve(JSON.parse(Buffer.concat(chunks).toString()));
        } catch {
          resolve({});
        }
      });
      child.stdin.on("error", () => {});
      child.stdin.end(JSON.stringify(payload));
    } catch {
      resolve();
    }
  });
}

// Resolves to memkb's reply. Whatever goes wrong, the agent carries on with none.
async function ask(payload) {
  const hasFront = process.platform !== "win32" && ["before", "after"].includes(payload.event);
  return (hasFront && (await run(FRONT, [payload.event], payload))) || (await run(HOOK, [], payload)) || {};
}
