import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { dirname, join } from "node:path";
import { listFiles, PACKAGE_ROOT } from "../../../cli/files.ts";

const PAGES = ["docs", "examples"]
  .flatMap((folder) => listFiles(join(PACKAGE_ROOT, folder)).map((file) => join(folder, file)))
  .filter((file) => file.endsWith(".md")).concat("README.md")
  .map((file) => join(PACKAGE_ROOT, file));

const prose = (page) => Deno.readTextFileSync(page).replace(/```[^]*?```/g, "");
const anchorsOf = (page) =>
  [...prose(page).matchAll(/^#+ (.+)/gm)]
    .map(([, title]) => title.toLowerCase().replace(/[^\w -]/g, "").replaceAll(" ", "-"));

Deno.test("every link and anchor in the manual resolves", () => {
  const links = PAGES.flatMap((page) =>
    [...prose(page).matchAll(/\]\((?!https?:)([^)#]*)(?:#([^)]+))?\)/g)]
      .map(([, path, anchor]) => ({
        page,
        target: path ? join(dirname(page), path) : page,
        anchor,
      }))
  );
  assert.ok(links.length > PAGES.length);
  const isBroken = ({ target, anchor }) =>
    !existsSync(target) || (anchor && !anchorsOf(target).includes(anchor));
  assert.deepEqual(links.filter(isBroken), []);
});
