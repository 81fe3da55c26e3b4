import assert from "node:assert/strict";
import { mkdirSync, mkdtempDisposableSync, symlinkSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import path from "node:path";
import { after, test } from "node:test";
import { locate, type Search } from "../src/locate.ts";

const scratch = mkdtempDisposableSync(path.join(tmpdir(), "rattish-"));
after(() => scratch.remove());

function install(directory: string, mode = 0o755): string {
  const file = path.join(scratch.path, directory, "rattish");
  mkdirSync(path.dirname(file), { recursive: true });
  writeFileSync(file, "", { mode });
  return file;
}

const workspace = path.join(scratch.path, "project");
const local = install("project/.venv/bin");
const global = install("project-tools");
const pathOf = (...files: string[]) => files.map((file) => path.dirname(file)).join(path.delimiter);
const find = (search: Partial<Search>) =>
  locate({ setting: "", folders: [workspace], trusted: true, searchPath: pathOf(global), ...search });

test("the setting comes first, then the virtual environment, then PATH", () => {
  assert.equal(find({ setting: global }), global);
  assert.equal(find({}), local);
  assert.equal(find({ folders: [] }), global);
});

test("the setting may be a name, or a path from the workspace", () => {
  assert.equal(find({ setting: "rattish" }), global);
  assert.equal(find({ setting: ".venv/bin/rattish" }), local);
});

test("a setting that leads nowhere isn't replaced by another program", () => {
  assert.equal(find({ setting: path.join(workspace, "missing") }), undefined);
  assert.equal(find({ setting: install("not-executable", 0o644) }), undefined);
});

test("nothing inside an untrusted workspace is chosen", () => {
  const link = path.join(scratch.path, "rattish");
  symlinkSync(local, link);

  assert.equal(find({ trusted: false }), global);
  assert.equal(find({ trusted: false, searchPath: pathOf(local, link, global) }), global);
  assert.equal(find({ trusted: false, setting: ".venv/bin/rattish" }), undefined);
});
