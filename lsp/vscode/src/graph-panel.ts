// The live graph beside a file. The server draws it; graph-page.ts shows it and reports clicks.
import path from "node:path";
import * as vscode from "vscode";
import type { FromPage, ToPage } from "./graph-page.ts";
import type { Server } from "./server.ts";

const REDRAW_DELAY_MS = 200;
const panels = new Map<string, vscode.WebviewPanel>();

export function showGraph(file: vscode.Uri, server: Server, extension: vscode.Uri): void {
  const key = file.toString();
  const existing = panels.get(key);
  if (existing) {
    existing.reveal(undefined, true);
    return;
  }
  const panel = vscode.window.createWebviewPanel(
    "rattish.graph",
    `Graph of ${path.posix.basename(file.path)}`,
    { viewColumn: vscode.ViewColumn.Beside, preserveFocus: true },
    { enableScripts: true, localResourceRoots: [extension] },
  );
  panels.set(key, panel);
  panel.webview.html = page(panel.webview, extension);

  let timer: NodeJS.Timeout | undefined;
  const redraw = async () => {
    const drawing = await server.draw(await vscode.workspace.openTextDocument(file));
    if (panels.get(key) === panel) await panel.webview.postMessage(describe(drawing));
  };
  const redrawSoon = () => {
    clearTimeout(timer);
    timer = setTimeout(redraw, REDRAW_DELAY_MS);
  };
  const subscriptions = vscode.Disposable.from(
    vscode.workspace.onDidChangeTextDocument(({ document }) => document.uri.toString() === key && redrawSoon()),
    // A change to a child workflow, or a restart of the server, shows itself as new diagnostics.
    vscode.languages.onDidChangeDiagnostics(({ uris }) => uris.some((uri) => uri.toString() === key) && redrawSoon()),
    panel.webview.onDidReceiveMessage((message: FromPage) =>
      message.kind === "ready" ? redraw() : revealNode(file, message.node),
    ),
  );
  panel.onDidDispose(() => {
    clearTimeout(timer);
    panels.delete(key);
    subscriptions.dispose();
  });
}

function describe(drawing: Awaited<ReturnType<Server["draw"]>>): ToPage {
  if (!drawing) return { notice: "The Rattish language server isn't running." };
  return drawing.svg ? { svg: drawing.svg } : { notice: "The graph is redrawn once the file's errors are fixed." };
}

/** Looks the node up at the click, since the picture may be older than the text. */
async function revealNode(file: vscode.Uri, node: string): Promise<void> {
  const outline = await vscode.commands.executeCommand<vscode.DocumentSymbol[] | undefined>(
    "vscode.executeDocumentSymbolProvider",
    file,
  );
  const symbol = outline?.find(({ name, kind }) => kind === vscode.SymbolKind.Function && name.toLowerCase() === node);
  if (!symbol) return;
  const editor = vscode.window.visibleTextEditors.find(({ document }) => document.uri.toString() === file.toString());
  await vscode.window.showTextDocument(file, {
    viewColumn: editor?.viewColumn ?? vscode.ViewColumn.One,
    selection: symbol.selectionRange,
  });
}

function page(webview: vscode.Webview, extension: vscode.Uri): string {
  const address = (file: string) => webview.asWebviewUri(vscode.Uri.joinPath(extension, file));
  // The drawing carries its own style element. Nothing may be loaded from the network.
  const policy = `default-src 'none'; script-src ${webview.cspSource}; style-src ${webview.cspSource} 'unsafe-inline'`;
  return `<!doctype html>
<html lang="en">
  <head>
    <meta charset="utf-8">
    <meta http-equiv="Content-Security-Policy" content="${policy}">
    <link rel="stylesheet" href="${address("media/graph.css")}">
  </head>
  <body>
    <p id="notice" role="status" hidden></p>
    <button id="size" type="button" aria-pressed="false">Actual size</button>
    <main id="drawing"></main>
    <script src="${address("dist/graph-page.js")}"></script>
  </body>
</html>`;
}
