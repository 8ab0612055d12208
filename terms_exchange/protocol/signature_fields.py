"""Reading the `Signature-Input` and `Signature` headers (RFC 9421 section 4)."""

import re
from binascii import a2b_base64
from collections.abc import Mapping
from typing import Any, NamedTuple

from .fields import MAX_FIELD_BYTES, parse_field, serialize
from .refusals import Code, Refusal

MAX_SIGNATURES = 8
MAX_COMPONENTS = 32

# The parser takes longer than verifying the signature. So these match the headers as signers write
# them: one signature, in canonical form, with the usual parameters. All else goes to the parser.
_KEY = r"[a-z*][a-z0-9_.*-]*+"
# Printable ASCII but for the quote, the backslash and the semicolon.
_TEXT = r"[ !#-:<-\[\]-~]*+"
_COMPONENT = rf'"{_TEXT}"(?:;key="{_TEXT}")?+'
_TIME = "[1-9][0-9]{0,14}+"
_USUAL_INPUT = re.compile(
    rf"({_KEY})=(\({_COMPONENT}(?: {_COMPONENT}){{0,{MAX_COMPONENTS - 1}}}+\))"
    rf'((?:;(?:created=({_TIME})|expires=({_TIME})|nonce="({_TEXT})"'
    rf'|keyid="({_TEXT})"|alg="({_TEXT})"|tag="({_TEXT})"))*)'
)
_USUAL_VALUE = re.compile(rf"({_KEY})=:([A-Za-z0-9+/]{{86}}==):")


class SignatureInput(NamedTuple):
    """One member of `Signature-Input`. A parameter may have any type, or be None if absent."""

    label: str
    # Both in canonical form: "(…)" and ";created=…".
    components: str
    parameters: str
    created: Any
    expires: Any
    nonce: Any
    keyid: Any
    alg: Any
    tag: Any


_PARAMETERS = SignatureInput._fields[3:]


def read_signatures(headers: Mapping[str, str]) -> list[tuple[SignatureInput, bytes | None]]:
    """Return each member of `Signature-Input`, with its member of `Signature` if it has one."""
    inputs, values = headers.get("signature-input"), headers.get("signature")
    if not (inputs and values):
        raise Refusal(Code.SIGNATURE_MISSING, "Send both Signature-Input and Signature.")
    members, by_label = read_inputs(inputs), _read_values(values)
    return [(each, by_label.get(each.label)) for each in members]


def read_inputs(header: str) -> list[SignatureInput]:
    if len(header) <= MAX_FIELD_BYTES and (match := _USUAL_INPUT.fullmatch(header)):
        label, components, parameters, created, expires, *texts = groups = match.groups()
        # The pattern also matches a repeated parameter, which the canonical form does not have.
        if created and expires and parameters.count(";") + groups.count(None) == len(_PARAMETERS):
            times = int(created), int(expires)
            return [SignatureInput(label, components, parameters, *times, *texts)]
    return parse_inputs(header)


def parse_inputs(header: str) -> list[SignatureInput]:
    members = []
    for label, (items, parameters) in _parse("Signature-Input", header).items():
        if not isinstance(items, list) or len(items) > MAX_COMPONENTS:
            raise Refusal(
                Code.MALFORMED,
                f"Signature-Input must give {label} a list of at most {MAX_COMPONENTS} components.",
            )
        canonical = serialize([(items, {})]), parameter_list(parameters)
        members.append(SignatureInput(label, *canonical, *map(parameters.get, _PARAMETERS)))
    return members


def parameter_list(parameters: Mapping[str, Any]) -> str:
    return serialize([([], parameters)]).removeprefix("()")


def _read_values(header: str) -> dict[str, bytes]:
    if len(header) <= MAX_FIELD_BYTES and (match := _USUAL_VALUE.fullmatch(header)):
        return {match[1]: a2b_base64(match[2])}
    members = _parse("Signature", header).items()
    return {label: value for label, (value, _) in members if isinstance(value, bytes)}


def _parse(name: str, header: str) -> Any:
    members = parse_field(name, header, unique=True)
    if len(members) > MAX_SIGNATURES:
        raise Refusal(Code.MALFORMED, f"Send at most {MAX_SIGNATURES} signatures.")
    return members
