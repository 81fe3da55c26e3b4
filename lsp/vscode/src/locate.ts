// Finds the `rattish` program. Invariant: in an untrusted workspace the answer never lies inside it.
import { accessSync, constants, realpathSync, statSync } from "node:fs";
import { homedir } from "node:os";
import path from "node:path";

export interface Search {
  /** The `rattish.path` setting: a path, a program's name, or empty. */
  setting: string;
  folders: string[];
  trusted: boolean;
  /** The PATH variable. */
  searchPath: string;
}

const windows = process.platform === "win32";

export function locate(search: Search): string | undefined {
  const allowed = (file: string) => search.trusted || !search.folders.some((folder) => isInside(file, folder));
  return candidates(search)
    .map((file) => (windows && !path.extname(file) ? `${file}.exe` : file))
    .find((file) => isProgram(file) && allowed(file));
}

function candidates({ setting, folders, searchPath }: Search): string[] {
  // A relative entry of PATH would mean a different program in every folder.
  const directories = searchPath.split(path.delimiter).filter((directory) => path.isAbsolute(directory));
  const onPath = (name: string) => directories.map((directory) => path.join(directory, name));

  if (!setting) {
    const environments = folders.flatMap((folder) => [path.join(folder, ".venv"), path.join(folder, "venv")]);
    return [
      ...environments.map((root) => path.join(root, windows ? "Scripts" : "bin", "rattish")),
      ...onPath("rattish"),
    ];
  }
  if (setting === path.basename(setting)) return onPath(setting);
  const expanded = setting.replace(/^~(?=[/\\])/, homedir).replace(/^\$\{workspaceFolder\}/, ".");
  return path.isAbsolute(expanded) ? [expanded] : folders.map((folder) => path.join(folder, expanded));
}

function isProgram(file: string): boolean {
  try {
    accessSync(file, constants.X_OK);
    return statSync(file).isFile();
  } catch {
    return false;
  }
}

/** By its name or by where it leads: a link in the workspace is the workspace's choice, and so is a link's target. */
function isInside(file: string, folder: string): boolean {
  const under = (child: string, parent: string) => {
    const relative = path.relative(parent, child);
    return relative.split(path.sep)[0] !== ".." && !path.isAbsolute(relative);
  };
  try {
    return under(file, folder) || under(realpathSync(file), realpathSync(folder));
  } catch {
    return false; // The folder is gone, so nothing is in it.
  }
}
