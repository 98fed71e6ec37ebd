import { execFileSync } from "node:child_process";
import { mkdir, writeFile } from "node:fs/promises";
import { expect, expectAccessible, fillNewRun, test } from "./fixtures.js";

const FILES = {
  "clamp.py":
    "def clamp_all(values, low, high):\n    if low > high:\n        return []\n" +
    "    return [max(low, min(high, v)) for v in values]\n",
  "check.py":
    "from clamp import clamp_all\nprint('1..2')\n" +
    "print('ok' if clamp_all([9], 1, 5) == [5] else 'not ok', 1, '- lowers large values')\n" +
    "print('ok' if clamp_all([0], 1, 5) == [1] else 'not ok', 2, '- raises small values')\n",
};

async function addRepository(page, testInfo, command) {
  const folder = testInfo.outputPath("shop");
  await mkdir(folder, { recursive: true });
  for (const [name, text] of Object.entries(FILES)) await writeFile(`${folder}/${name}`, text);
  execFileSync("tar", ["czf", "shop.tar.gz", "shop"], { cwd: testInfo.outputPath() });
  await page.goto("/suites");
  await page.getByRole("link", { name: "Add a repository" }).click();
  await page.getByLabel("Name of the suite").fill("shop");
  await page.getByLabel("An archive").setInputFiles(`${folder}.tar.gz`);
  await page.getByRole("heading", { name: "Tests and files" }).click();
  await page.getByLabel("Test command").fill(command);
  await page.getByRole("button", { name: "Make the suite" }).click();
}

test("an archive becomes a suite, and a run names the test that a turn broke", async ({
  page,
  model,
}, testInfo) => {
  test.slow();
  model.release();
  await addRepository(page, testInfo, "python3 check.py");
  await expect(page.getByText("shop is ready.")).toBeVisible({ timeout: 90_000 });
  await expect(page.getByText("if low >= high:")).toBeVisible();

  await fillNewRun(page, "mock");
  await page.getByRole("checkbox", { name: /^starter/ }).uncheck();
  await page.getByRole("checkbox", { name: /^shop/ }).check();
  await page.getByRole("button", { name: "Start" }).click();
  await expect(page.getByText("Your code from shop will be sent to 127.0.0.1")).toBeVisible();
  await page.getByRole("button", { name: "Start" }).click();
  await page.getByRole("link", { name: "clamp.py::clamp_all" }).click({ timeout: 90_000 });
  const broken = page.locator("#turn-5");
  // The task has its link from its first turn on, while the run is still going.
  await expect(async () => {
    await page.reload();
    const name = broken.getByRole("rowheader", { name: /raises small values/ });
    await expect(name).toBeVisible({ timeout: 1000 });
  }).toPass({ timeout: 90_000 });
  await expect(broken.locator(".line.added")).toContainText("[min(high, v) for v in values]");
  await expectAccessible(page, [page.url(), "/suites/shop", "/repositories"]);
});

test("a repository that makes no suite says why", async ({ page }, testInfo) => {
  await addRepository(page, testInfo, "");
  await expect(page.getByText("No tests were found")).toBeVisible({ timeout: 30_000 });
});
