import assert from "node:assert/strict";
import { copyFileSync, existsSync, mkdirSync, symlinkSync, writeFileSync } from "node:fs";
import path from "node:path";
import { test } from "node:test";
import type { Page } from "playwright-core";
import { openWorkbench, required } from "./workbench.ts";

function project(folder: string): void {
  copyFileSync(new URL("workflow.rattish", import.meta.url), path.join(folder, "workflow.rattish"));
  mkdirSync(path.join(folder, "notes"));
  writeFileSync(path.join(folder, "notes/a.md"), "three blind mice\n");
  mkdirSync(path.join(folder, ".venv/bin"), { recursive: true });
  symlinkSync(required("RATTISH"), path.join(folder, ".venv/bin/rattish"));
}

const screenshot = (page: Page, name: string) =>
  page.screenshot({ path: path.join(required("SCREENSHOTS"), `${name}.png`) });

async function goTo(page: Page, line: number, column: number): Promise<void> {
  await page.keyboard.press("Control+G");
  await page.locator(".quick-input-box input").fill(`:${line}:${column}`);
  await page.keyboard.press("Enter");
  await page.getByText(`Ln ${line}, Col ${column}`).waitFor();
}

test("packaging leaves no copy of the licence for the sdist to pick up", () => {
  const isThere = (name: string) => existsSync(new URL(`../../${name}`, import.meta.url));
  assert.deepEqual(["rattish.vsix", "LICENSE"].filter(isThere), ["rattish.vsix"]);
});

test("writing a workflow in a trusted folder", async (context) => {
  await using workbench = await openWorkbench(true, project);
  const { page } = workbench;
  const line = (text: string) => page.locator(".editor-instance .view-line", { hasText: text });
  const squiggle = page.locator(".squiggly-error").first();
  const graph = page.frameLocator("iframe.webview").frameLocator("#active-frame");
  const step = (name: string, body: () => Promise<void>) =>
    context.test(name, () => body().finally(() => screenshot(page, name.replaceAll(" ", "-"))));

  await step("the graph opens beside the file", async () => {
    await page.locator(".codelens-decoration a", { hasText: "Show graph" }).click();
    await graph.locator('.loop[data-node="each"]').waitFor();
    await graph.getByText("otherwise").waitFor();
    await page.keyboard.press("Control+B");
  });

  await step("a click on a node goes to its source", async () => {
    await graph.locator('[data-node="count"]').click();
    await page.getByText("Ln 19, Col 11 (5 selected)").waitFor();
  });

  await step("a rename reaches references and the graph", async () => {
    await page.keyboard.press("F2");
    await page.locator(".rename-box input").fill("tally");
    await page.keyboard.press("Enter");
    await line("integer(node.tally.output.text)").waitFor();
    await graph.locator('[data-node="tally"]').waitFor();
    assert.equal(await line("- tally when").count(), 1);
  });

  await step("a mistake gets a squiggle", async () => {
    assert.equal(await squiggle.count(), 0);
    await goTo(page, 21, 43);
    for (const _ of "path") await page.keyboard.press("Backspace");
    await squiggle.waitFor({ state: "attached" });
  });

  await step("completion offers the fields of the item", async () => {
    await page.keyboard.press("Control+Space");
    await page.locator(".suggest-widget .monaco-list-row", { hasText: "relative_path" }).waitFor();
    await page.keyboard.type("pat");
    await page.locator(".suggest-widget .monaco-list-row.focused", { hasText: /^path/ }).waitFor();
    await page.keyboard.press("Enter");
    await line("{{node.each.output.path}}").waitFor();
    await squiggle.waitFor({ state: "detached" });
  });

  // This one is the picture in the README.
  await step("completion beside the graph", async () => {
    await graph.locator("#drawing:not(.stale)").waitFor();
    await goTo(page, 21, 39);
    await page.keyboard.press("Control+Space");
    await page.locator(".suggest-widget .monaco-list-row", { hasText: "relative_path" }).waitFor();
  });

  await step("Run runs it in the terminal", async () => {
    await page.keyboard.press("Escape");
    await page.locator(".codelens-decoration a", { hasText: "Run" }).click();
    await page.locator(".xterm-rows", { hasText: "3 words in all" }).waitFor();
  });

  await step("a loop is written from completions", async () => {
    const choose = async (typed: string, label: string) => {
      await page.keyboard.type(typed);
      const row = page.locator(".suggest-widget.visible .monaco-list-row.focused");
      await row.getByText(label, { exact: true }).first().waitFor();
      await page.keyboard.press("Enter");
    };
    await page.keyboard.press("Control+J");
    await line("Node report:").click();
    await page.keyboard.press("Control+End");
    await choose("\nNod", "Node");
    await page.keyboard.type("twice");
    await page.keyboard.press("Tab");
    await choose("loop", "loop");
    await choose("cou", "count");
    await page.keyboard.type("2");
    await page.keyboard.press("Control+End");
    await page.keyboard.type("say\n\n");
    await page.keyboard.press("Shift+Tab");
    await choose("Nod", "Node");
    await page.keyboard.type("say");
    await page.keyboard.press("Tab");
    await choose("bash", "bash-command");
    await choose("echo {{no", "node.twice.output");
    await choose(".", "index");
    await line("command: echo {{node.twice.output.index}}").waitFor();
    await graph.locator('#drawing:not(.stale) [data-node="say"]').waitFor();
  });
});

test("an untrusted folder's own program isn't started, and the user is told what to do", async () => {
  await using workbench = await openWorkbench(false, project);
  const notice = workbench.page.locator(".notification-list-item", { hasText: "only once you trust the workspace" });
  await notice.waitFor().finally(() => screenshot(workbench.page, "untrusted"));
  assert.match(await notice.innerText(), /pip install/);
});
