"""Have the server at a URL score an answer, and print how many it had scored before."""

import os
import sys

import httpx
from prometheus_client.parser import text_string_to_metric_families

key = os.environ["REWARDBOX_API_KEY"]
with httpx.Client(base_url=sys.argv[1], headers={"X-API-Key": key} if key else {}) as server:
    answer = {"task_id": "two_sum", "model_output": "def two_sum(): pass"}
    server.post("/v1/run", json=answer).raise_for_status()
    families = text_string_to_metric_families(server.get("/metrics").text)
samples = [sample for family in families for sample in family.samples]
print(int(sum(sample.value for sample in samples if sample.name == "rewardbox_results_total")) - 1)
