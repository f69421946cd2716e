"""The API server of cluster.sh, as its administrator. kubectl takes seconds to start here."""

import http.client
import json
import os
import re
import ssl

from checks import Json, Unmet, any_has

ADDRESS = os.environ["API_ADDRESS"]
NODE = os.uname().nodename

_server = http.client.HTTPSConnection(
    ADDRESS, timeout=120, context=ssl.create_default_context(cafile=os.environ["API_CERTIFICATE"])
)


def call(method: str, path: str, body: Json = None) -> Json:
    kind = "application/merge-patch+json" if method == "PATCH" else "application/json"
    headers = {"Authorization": f"Bearer {os.environ['API_TOKEN']}", "Content-Type": kind}
    for last_try in (False, True):
        try:
            _server.request(method, path, None if body is None else json.dumps(body), headers)
            reply = _server.getresponse()
            break
        except OSError:  # The server closes a connection that has been idle.
            _server.close()
            if last_try:
                raise
    text = reply.read().decode()
    if reply.status >= 300:
        raise Unmet(f"{method} {path}: {text}")
    return json.loads(text)


def get(path: str) -> Json:
    return call("GET", path)


def pod_path(name: str, namespace: str = "default") -> str:
    return f"/api/v1/namespaces/{namespace}/pods/{name}"


def is_ready(name: str, namespace: str = "default") -> bool:
    conditions = get(pod_path(name, namespace))["status"].get("conditions", [])
    return any_has(conditions, {"type": "Ready", "status": "True"})


def matches(pattern: str, text: str) -> bool:
    if not re.search(pattern, text, re.MULTILINE):
        raise Unmet(f"nothing matches {pattern} in:\n{text}")
    return True


def has_event(pod: str, reason: str, pattern: str) -> bool:
    selector = f"involvedObject.name={pod},reason={reason}"
    events = get(f"/api/v1/namespaces/default/events?fieldSelector={selector}")["items"]
    return matches(pattern, "\n".join(event["message"] for event in events))
