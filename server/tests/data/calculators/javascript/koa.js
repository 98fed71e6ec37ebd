// This Koa server exposes the calculate function that is concatenated before it.
const Koa = require("koa");
const bodyParser = require("koa-bodyparser");
const Router = require("koa-router");

const router = new Router();
router.post("/calculator", (context) => {
  try {
    context.body = { result: calculate(context.request.body.expression) };
  } catch {
    context.throw(400, "Invalid input");
  }
});
new Koa().use(bodyParser()).use(router.routes()).listen(5000, "0.0.0.0");
