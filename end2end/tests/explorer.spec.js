import { readFile } from "node:fs/promises";
import AxeBuilder from "@axe-core/playwright";
import { expect, test } from "./fixtures.js";

test.use({ examples: true });

test("the examples' chart answers the pointer and the keyboard, and downloads", async ({
  page,
}) => {
  await page.goto("/");
  await expect(page.getByText("Runs marked Example")).toBeVisible();
  await expect(page.locator("html[data-hydrated]")).toBeAttached();
  await page.locator(".hover-turn").nth(3).hover();
  await expect(page.locator(".tip")).toHaveText(/Turn 3(SmolLM2.*% \(\d+ of 20\)){2}/);
  await page.getByRole("group", { name: /Figures by turn/ }).press("ArrowRight");
  await expect(page.locator(".tip")).toContainText("Turn 4");

  await page.getByRole("link", { name: "Hide on chart" }).last().click();
  await expect(page.getByRole("link", { name: "Show on chart" })).toHaveCount(1);
  const download = page.waitForEvent("download");
  await page.getByRole("link", { name: "Download SVG" }).click();
  const svg = await readFile(await (await download).path(), "utf8");
  expect(svg.match(/SmolLM2/g)).toHaveLength(1);
});

test("every page is accessible, light and dark, and fits a phone", async ({ page }) => {
  await page.goto("/");
  const addresses = ["/", "/runs", "/runs/new", "/suites", "/upload", "/prices"];
  for (const link of [".run-link", ".cell.broke[href]", "text=This task in every run"]) {
    addresses.push(await page.locator(link).first().getAttribute("href"));
    await page.goto(addresses.at(-1));
  }
  for (const [colorScheme, width] of [
    ["light", 1280],
    ["dark", 375],
  ]) {
    await page.emulateMedia({ colorScheme });
    await page.setViewportSize({ width, height: 800 });
    for (const address of addresses) {
      await page.goto(address);
      expect(await page.evaluate(() => document.documentElement.scrollWidth), address).toBe(width);
      const { violations } = await new AxeBuilder({ page }).options({ preload: false }).analyze();
      expect(
        violations.map(({ id, nodes }) => `${id}: ${nodes[0].html}`),
        address,
      ).toEqual([]);
    }
  }
});
