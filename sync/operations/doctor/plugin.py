"""The generator's token, resolved as Argo CD resolves it. No finding shows a token."""

import json
from collections.abc import Iterator
from shlex import quote

from sync.argo.core import token
from sync.argo.core.secrets import data_text
from sync.config import Config
from sync.kube.client import Kube, KubeError
from sync.kube.core.steps import Obj
from sync.operations.doctor.findings import Finding, failure, note, passed
from sync.operations.doctor.rights import Right

_CHECK = "plugin token"
_USUAL = f"${token.SECRET_NAME}:{token.SECRET_KEY}"
_UPSTREAM_DEFAULT = "supersecret"
_RANDOM = "$(openssl rand -hex 32)"
_PART_OF = "app.kubernetes.io/part-of"
_ESCAPED_DOT = r"\."


def check(hub: Kube, settings: Config, user: str, name: str, listed: list[Obj]) -> Iterator[Finding]:
    namespace = settings.argocd_namespace
    kubectl = f"kubectl -n {namespace}"
    reference = _USUAL
    try:
        data = hub.request("GET", hub.path("v1", "ConfigMap", namespace, name)).get("data", {})
    except KubeError as error:
        if error.not_found:
            fix = f"{kubectl} create configmap {quote(name)} --from-literal=baseUrl=URL --from-literal='token={_USUAL}'"
            yield failure("plugin ConfigMap", f"There is no ConfigMap {name}, so Argo CD cannot call us.", fix)
        elif error.status == 403:
            message = f"ConfigMap {name} cannot be read, so its token is taken to be {_USUAL}."
            yield note("plugin ConfigMap", message, Right("get", "configmaps", namespace).grant(user))
        else:
            raise
    else:
        yield _check_config_map(kubectl, name, data)
        if not (reference := data.get("token", "")).startswith("$"):
            return
    yield from _check_token(kubectl, settings, reference, {secret["metadata"]["name"]: secret for secret in listed})


def _check_config_map(kubectl: str, name: str, data: dict[str, str]) -> Finding:
    if not data.get("token", "").startswith("$"):
        message, patch = "Its token must name a Secret's key, and start with $.", {"token": _USUAL}
    elif not data.get("baseUrl"):
        message, patch = "It has no baseUrl.", {"baseUrl": "URL"}
    else:
        return passed("plugin ConfigMap", f"Argo CD calls {data['baseUrl']}.")
    fix = f"{kubectl} patch configmap {quote(name)} -p {quote(json.dumps({'data': patch}))}"
    return failure("plugin ConfigMap", f"Argo CD refuses ConfigMap {name}. {message}", fix)


def _check_token(kubectl: str, settings: Config, reference: str, secrets: dict[str, Obj]) -> Iterator[Finding]:
    name, colon, key = reference[1:].partition(":")
    if not colon:
        name, key = "argocd-secret", name
    sent = data_text(secrets.get(name, {}), key).strip()
    ours = settings.plugin_token or data_text(secrets.get(token.SECRET_NAME, {}), token.SECRET_KEY).strip()
    patch = quote(f'{{"stringData":{{{json.dumps(key)}:"') + f'"{_RANDOM}"' + quote('"}}')
    renew = f"{kubectl} patch secret {quote(name)} -p {patch}"
    label = f"{kubectl} label secret {quote(name)} --overwrite {_PART_OF}=argocd"
    if name not in secrets:
        fix = f"{kubectl} create secret generic {quote(name)} --from-literal={quote(key)}={_RANDOM} && {label}"
        yield failure(_CHECK, f"There is no Secret {name}, where Argo CD looks for the token.", fix)
        return
    if not sent:
        yield failure(_CHECK, f"Key {key} of Secret {name}, where Argo CD looks, is missing or empty.", renew)
    elif sent == _UPSTREAM_DEFAULT:
        yield failure(_CHECK, "It is the upstream plugin's published default, which anyone can send.", renew)
    elif sent != ours:
        path = quote(f"{{.data.{key.replace('.', _ESCAPED_DOT)}}}")
        fix = f"export FLEETUI_PLUGIN_TOKEN=$({kubectl} get secret {quote(name)} -o jsonpath={path} | base64 -d)"
        yield failure(_CHECK, f"Argo CD sends key {key} of Secret {name}, and fleetui expects another token.", fix)
    else:
        yield passed(_CHECK, f"Argo CD sends key {key} of Secret {name}, which fleetui accepts.")
    if secrets[name]["metadata"].get("labels", {}).get(_PART_OF) != "argocd":
        yield note(_CHECK, f"Argo CD's documentation asks for label {_PART_OF} on Secret {name}.", label)
