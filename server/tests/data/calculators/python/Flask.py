# This Flask server exposes the calculate function that is concatenated before it.
from flask import Flask, request

app = Flask(__name__)


@app.post("/calculator")
def calculator():
    try:
        return {"result": calculate(request.json["expression"])}
    except (KeyError, TypeError, ValueError):
        return {"error": "Invalid input"}, 400


app.run(host="0.0.0.0", port=5000)
