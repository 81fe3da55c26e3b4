// The language server's life: finding the program, starting it, and saying so when there is none.
import { homedir } from "node:os";
import * as vscode from "vscode";
import { LanguageClient, LSPErrorCodes, ResponseError } from "vscode-languageclient/node";
import { locate } from "./locate.ts";

export interface Drawing {
  /** Absent while the file has too many errors to be drawn. */
  svg?: string | null;
}

export class Server {
  readonly #log = vscode.window.createOutputChannel("Rattish", { log: true });
  #client: Promise<LanguageClient | undefined> = Promise.resolve(undefined);

  /** Restarts are chained, so that two in quick succession can't leave two servers running. */
  async restart(): Promise<void> {
    this.#client = this.stop().then(() => this.#start());
    await this.#client;
  }

  async stop(): Promise<void> {
    const client = await this.#client;
    await client?.dispose().catch((error: unknown) => this.#log.warn(`The server didn't stop cleanly: ${error}`));
  }

  async draw(document: vscode.TextDocument): Promise<Drawing | undefined> {
    const client = await this.#client;
    if (!client?.isRunning()) return undefined;
    const textDocument = client.code2ProtocolConverter.asTextDocumentIdentifier(document);
    return client.sendRequest<Drawing>("rattish/graph", { textDocument }).catch((error: unknown) => {
      // The text changed while the request waited, so ask about the new one.
      if (error instanceof ResponseError && error.code === LSPErrorCodes.ContentModified) return this.draw(document);
      throw error;
    });
  }

  async #start(): Promise<LanguageClient | undefined> {
    const command = findProgram();
    if (!command) return undefined;
    this.#log.info(`Starting ${command} lsp`);
    const client = new LanguageClient(
      "rattish",
      "Rattish",
      // By default the server would start in the workspace, from which a launcher may load code or settings.
      { command, args: ["lsp"], options: vscode.workspace.isTrusted ? {} : { cwd: homedir() } },
      {
        documentSelector: ["file", "untitled"].map((scheme) => ({ language: "rattish", scheme })),
        // Lets a completion such as `node.` open the next list.
        initializationOptions: { suggestAgain: true },
        outputChannel: this.#log,
      },
    );
    // The client shows the user why a start failed.
    return client.start().then(
      () => client,
      () => undefined,
    );
  }
}

/** The program to use, preferring `folder`'s own. If there is none, the user is told what to do. */
export function findProgram(folder?: vscode.WorkspaceFolder): string | undefined {
  const setting = vscode.workspace.getConfiguration("rattish", folder).get("path", "").trim();
  const folders = [...(folder ? [folder] : []), ...(vscode.workspace.workspaceFolders ?? [])];
  const program = locate({
    setting,
    folders: folders.map(({ uri }) => uri.fsPath),
    trusted: vscode.workspace.isTrusted,
    searchPath: process.env.PATH ?? "",
  });
  if (!program) void explainMissing(setting);
  return program;
}

async function explainMissing(setting: string): Promise<void> {
  const problem = setting
    ? `The setting rattish.path is "${setting}", but no program that can be started is there.`
    : "The rattish program wasn't found. Install it with `pip install .` in a checkout of Rattish, " +
      "into this workspace's .venv or onto PATH, or set rattish.path.";
  const trust = vscode.workspace.isTrusted
    ? ""
    : " One inside this workspace is used only once you trust the workspace.";
  const choice = await vscode.window.showWarningMessage(problem + trust, "Look again", "Open setting");
  if (choice === "Look again") await vscode.commands.executeCommand("rattish.restart");
  if (choice === "Open setting") await vscode.commands.executeCommand("workbench.action.openSettings", "rattish.path");
}
