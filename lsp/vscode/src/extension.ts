import * as vscode from "vscode";
import { showGraph } from "./graph-panel.ts";
import { provideCodeLenses, run } from "./run.ts";
import { Server } from "./server.ts";

let server: Server;

export async function activate(context: vscode.ExtensionContext): Promise<void> {
  server = new Server();
  const restart = () => server.restart();
  context.subscriptions.push(
    vscode.commands.registerCommand("rattish.restart", restart),
    vscode.commands.registerCommand("rattish.run", onDocument(run)),
    vscode.commands.registerCommand(
      "rattish.showGraph",
      onDocument(({ uri }) => showGraph(uri, server, context.extensionUri)),
    ),
    vscode.languages.registerCodeLensProvider("rattish", { provideCodeLenses }),
    vscode.workspace.onDidGrantWorkspaceTrust(restart),
    vscode.workspace.onDidChangeWorkspaceFolders(restart),
    vscode.workspace.onDidChangeConfiguration((event) => event.affectsConfiguration("rattish.path") && restart()),
  );
  await restart();
}

export function deactivate(): Promise<void> {
  return server.stop();
}

/** A lens or a title button names its file; from the command palette it is the one being edited. */
function onDocument(action: (document: vscode.TextDocument) => unknown) {
  return async (file?: vscode.Uri) => {
    const document = file ? await vscode.workspace.openTextDocument(file) : vscode.window.activeTextEditor?.document;
    if (document) await action(document);
  };
}
