# This Django view exposes the calculate function that is concatenated before it.
import json

from django.http import JsonResponse


def calculator(request):
    try:
        body = json.loads(request.body)
        return JsonResponse({"result": calculate(body["expression"])})
    except (KeyError, TypeError, ValueError):
        return JsonResponse({"error": "Invalid input"}, status=400)
