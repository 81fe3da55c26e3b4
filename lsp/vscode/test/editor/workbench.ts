// A real VS Code with the packaged extension: code-server on loopback, shown in headless Chromium.
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, mkdtempDisposableSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import path from "node:path";
import { createInterface } from "node:readline";
import { chromium, type Page } from "playwright-core";

const SETTINGS = {
  "telemetry.telemetryLevel": "off",
  "extensions.autoUpdate": false,
  "extensions.autoCheckUpdates": false,
  "workbench.enableExperiments": false,
  "chat.disableAIFeatures": true,
  "workbench.startupEditor": "none",
  "workbench.colorTheme": "Default Dark Modern",
  "workbench.secondarySideBar.defaultVisibility": "hidden",
  "editor.minimap.enabled": false,
  "editor.scrollBeyondLastLine": false,
  "editor.occurrencesHighlight": "off",
  "files.autoSave": "off",
  "security.workspace.trust.startupPrompt": "never",
  "terminal.integrated.gpuAcceleration": "off",
};

export function required(variable: string): string {
  const value = process.env[variable];
  if (!value) throw new Error(`${variable} isn't set. Run this through \`make test-editor\`.`);
  return value;
}

export interface Workbench extends AsyncDisposable {
  page: Page;
}

/** Opens `workflow.rattish` in a new folder, which `prepare` fills. */
export async function openWorkbench(trusted: boolean, prepare: (folder: string) => void): Promise<Workbench> {
  await using cleanup = new AsyncDisposableStack();
  const home = cleanup.use(mkdtempDisposableSync(path.join(tmpdir(), "rattish-editor-"))).path;
  const folder = path.join(home, "project");
  mkdirSync(folder);
  prepare(folder);
  mkdirSync(path.join(home, "data/User"), { recursive: true });
  writeFileSync(path.join(home, "data/User/settings.json"), JSON.stringify(SETTINGS));

  // PATH holds no `rattish`, so the extension can only find the folder's own.
  const PATH = [path.dirname(process.execPath), "/usr/bin", "/bin"].join(path.delimiter);
  const env = { PATH, HOME: home, EXTENSIONS_GALLERY: "{}" };
  const flags = [`--user-data-dir=${home}/data`, `--extensions-dir=${home}/extensions`];
  flags.push("--disable-telemetry", "--disable-update-check");
  execFileSync(required("CODE_SERVER"), [...flags, "--install-extension", path.resolve("rattish.vsix")], { env });

  flags.push("--bind-addr=127.0.0.1:0", "--auth=none", ...(trusted ? ["--disable-workspace-trust"] : []));
  const server = spawn(required("CODE_SERVER"), flags, { env, detached: true, stdio: ["ignore", "pipe", "ignore"] });
  const exited = once(server, "exit");
  cleanup.defer(async () => {
    // The whole group, which holds the extension host and the language server too.
    if (server.pid) process.kill(-server.pid, "SIGKILL");
    await exited;
  });
  const host = await listeningAddress(server.stdout);

  const browser = await chromium.launch({
    executablePath: execFileSync("sh", ["-c", "command -v chromium"], { encoding: "utf8" }).trim(),
    args: ["--disable-gpu", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"],
  });
  cleanup.defer(() => browser.close());
  const page = await browser.newPage({ viewport: { width: 1440, height: 760 } });
  page.setDefaultTimeout(60_000);
  const payload = JSON.stringify([["openFile", `vscode-remote://${host}${folder}/workflow.rattish`]]);
  await page.goto(`http://${host}/?${new URLSearchParams({ folder, payload })}`);
  await page.waitForSelector(".editor-instance .view-line");

  const owner = cleanup.move();
  return { page, [Symbol.asyncDispose]: () => owner.disposeAsync() };
}

async function listeningAddress(log: NodeJS.ReadableStream): Promise<string> {
  for await (const line of createInterface(log)) {
    const address = /listening on http:\/\/([\d.:]+)/.exec(line)?.[1];
    if (address) {
      log.resume();
      return address;
    }
  }
  throw new Error("code-server ended before it listened.");
}
