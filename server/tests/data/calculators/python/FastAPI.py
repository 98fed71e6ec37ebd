# This FastAPI server exposes the calculate function that is concatenated before it.
import uvicorn
from fastapi import FastAPI, HTTPException, Request

app = FastAPI()


@app.post("/calculator")
async def calculator(request: Request):
    try:
        body = await request.json()
        return {"result": calculate(body["expression"])}
    except (KeyError, TypeError, ValueError):
        raise HTTPException(400, "Invalid input")


uvicorn.run(app, host="0.0.0.0", port=5000)
