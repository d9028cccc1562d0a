"""Answer the requests of session.py in Python. worker.R does the same in R."""

import json
import sys
from time import perf_counter


def best_time(scope, setup, call, seconds):
    setup, call = compile(setup, "setup", "exec"), compile(call, "call", "eval")
    best, deadline = float("inf"), perf_counter() + seconds
    while True:
        scope["result"] = None
        exec(setup, scope)
        start = perf_counter()
        scope["result"] = eval(call, scope)
        best = min(best, perf_counter() - start)
        if perf_counter() > deadline:
            return best


def table(scope, code):
    import pandas as pd

    frame = pd.DataFrame(eval(code, scope))
    return {"index": list(map(str, frame.index)), "data": frame.to_numpy(float).tolist()}


def serve():
    scope = {}
    exec("from benchmarks.calls import *", scope)
    actions = {"run": lambda scope, code: exec(code, scope), "time": best_time, "table": table}
    for line in sys.stdin:
        request = json.loads(line)
        try:
            reply = {"value": actions[request["action"]](scope, **request["arguments"])}
        except Exception as error:
            reply = {"error": f"{type(error).__name__}: {error}"}
        print("\nREPLY", json.dumps(reply), flush=True)


if __name__ == "__main__":
    serve()
