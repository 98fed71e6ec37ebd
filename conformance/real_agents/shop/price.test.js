const assert = require("node:assert");
const test = require("node:test");
const { total } = require("./price.js");

test("adds_the_prices", () => assert.strictEqual(total([60, 40], false), 100));
test("members_save_from_100", () => assert.strictEqual(total([60, 40], true), 90));
test("members_pay_small_orders_in_full", () => assert.strictEqual(total([99], true), 99));
