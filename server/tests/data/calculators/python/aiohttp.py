# This aiohttp server exposes the calculate function that is concatenated before it.
from aiohttp import web


async def calculator(request):
    try:
        body = await request.json()
        return web.json_response({"result": calculate(body["expression"])})
    except (KeyError, TypeError, ValueError):
        return web.json_response({"error": "Invalid input"}, status=400)


app = web.Application()
app.router.add_post("/calculator", calculator)
web.run_app(app, host="0.0.0.0", port=5000)
