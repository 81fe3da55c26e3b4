// "Run" and "Show graph" above a workflow, and running one in the terminal.
import path from "node:path";
import * as vscode from "vscode";
import { findProgram } from "./server.ts";

const isTestFile = (document: vscode.TextDocument) => document.uri.path.endsWith(".test.rattish");

export function provideCodeLenses(document: vscode.TextDocument): vscode.CodeLens[] {
  const heading = document.getText().search(isTestFile(document) ? /^test\s/im : /^workflow\s*:/im);
  if (heading < 0) return [];
  const { range } = document.lineAt(document.positionAt(heading));
  const lens = (title: string, command: string) =>
    new vscode.CodeLens(range, { title, command, arguments: [document.uri] });
  return isTestFile(document)
    ? [lens("Run tests", "rattish.run")]
    : [lens("Run", "rattish.run"), lens("Show graph", "rattish.showGraph")];
}

export async function run(document: vscode.TextDocument): Promise<void> {
  if (!vscode.workspace.isTrusted) {
    void vscode.window.showWarningMessage("Trust this workspace to run its workflows.");
    return;
  }
  // An untitled document gets its name here.
  const file = document.isDirty || document.isUntitled ? await vscode.workspace.save(document.uri) : document.uri;
  if (!file) return;
  const folder = vscode.workspace.getWorkspaceFolder(file);
  const program = findProgram(folder);
  if (!program) return;

  // No shell stands in between, so the file's name is only ever an argument.
  const words = [isTestFile(document) ? "test" : "run", file.fsPath];
  const execution = new vscode.ProcessExecution(program, words, { cwd: path.dirname(file.fsPath) });
  const scope = folder ?? vscode.TaskScope.Workspace;
  const name = vscode.workspace.asRelativePath(file);
  await vscode.tasks.executeTask(new vscode.Task({ type: "process" }, scope, name, "Rattish", execution, []));
}
