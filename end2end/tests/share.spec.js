import { expect, expectAccessible, test } from "./fixtures.js";

const PASSWORD = "a-long-password";
const WRONG = "def clamp_all(values, low, high):\n    return values";

/** Two uploads whose verdicts a regrading overturns. */
function rows() {
  const all = [];
  for (const [model, streak] of [
    ["steady", 3],
    ["brittle", 1],
  ]) {
    for (let task = 1; task <= 8; task++) {
      for (let turn = 0; turn < 3; turn++) {
        all.push({ model, task_id: `Starter/${task}`, turn, code: WRONG, passed: turn < streak });
      }
    }
  }
  return JSON.stringify(all);
}

async function addAdmin(page) {
  await page.goto("/people");
  await page.getByLabel("Name", { exact: true }).fill("buyer");
  await page.getByLabel("Password", { exact: true }).fill(PASSWORD);
  await page.getByRole("button", { name: "Add" }).click();
  await expect(page.getByText("1 account.")).toBeVisible();
}

test("a comparison is shared, read logged out, outlasts a regrading, and is revoked", async ({
  page,
  browser,
  baseURL,
}) => {
  await page.request.post("/api/v1/runs/import", { data: rows() });
  await addAdmin(page);
  await page.goto("/");
  await page.getByRole("link", { name: "Compare the top two" }).click();
  const verdict = "steady keeps code working longer than brittle, by 2.00 turns";
  await expect(page.getByText(verdict)).toBeVisible();
  const comparison = page.url();
  await page.getByRole("link", { name: "Share", exact: true }).click();
  await page.getByLabel("Notes").fill("We renew with steady.");
  await page.getByLabel("Include the transcripts").check();
  await page.getByRole("button", { name: "Freeze" }).click();
  const link = await page.getByLabel("The link to your record").inputValue();

  const outsider = await (await browser.newContext({ baseURL })).newPage();
  await outsider.goto(comparison);
  await expect(outsider.getByRole("heading", { name: "Sign in" })).toBeVisible();
  const before = await (await outsider.goto(link)).text();
  await expect(outsider.getByText(verdict)).toBeVisible();
  await expect(outsider.locator(".masthead")).toHaveCSS("display", "flex");
  await outsider.locator("#partings").getByRole("link", { name: "Starter/1" }).click();
  await expect(outsider.getByText("At turn 1, steady passed and brittle failed.")).toBeVisible();

  await page.goto(comparison);
  await page.getByRole("link", { name: "steady" }).first().click();
  await page.getByRole("button", { name: "Regrade here" }).click();
  await expect(page.getByText("It keeps code working for 0.00")).toBeVisible({ timeout: 60_000 });
  expect(await (await outsider.goto(link)).text()).toBe(before);

  await page.goto("/shares");
  await page.getByText("Revoke…").click();
  await page.getByRole("button", { name: "Close the link for good" }).click();
  await expect(page.getByText("0 with a link that works")).toBeVisible();
  expect((await outsider.goto(link)).status()).toBe(404);
});

test("a user signs in to where they were going, makes a token, and signs out", async ({ page }) => {
  await addAdmin(page);
  await expectAccessible(page, ["/people", "/account", "/audit"]);
  await page.getByText("More", { exact: true }).click();
  await page.getByRole("button", { name: "Sign out" }).click();
  await expectAccessible(page, ["/account"]);
  await page.getByLabel("Name").fill("buyer");
  await page.getByLabel("Password").fill(PASSWORD);
  await page.getByRole("button", { name: "Sign in" }).click();
  await page.getByLabel("What it is for").fill("CI");
  await page.getByRole("button", { name: "Make a token" }).click();
  await expect(page.getByLabel("Your token")).toHaveValue(/^tp_/);
});
