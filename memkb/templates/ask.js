// Written by `memkb install`, and removed by `memkb uninstall`.
import { spawn } from "node:child_process";

const HOOK = @HOOK@;

// Resolves to memkb's reply. Whatever goes wrong, the agent carries on with none.
function ask(payload) {
  return new Promise((resolve) => {
    try {
      const child = spawn(HOOK, ["@CLIENT@"], { stdio: ["pipe", "pipe", "ignore"], timeout: 10000 });
      const chunks = [];
      child.stdout.on("data", (chunk) => chunks.push(chunk));
      child.on("error", () => resolve({}));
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
      resolve({});
    }
  });
}
