"""Reading the `Signature-Input` and `Signature` headers (RFC 9421 section 4)."""

import re
from binascii import a2b_base64, b2a_base64
from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from .fields import MAX_FIELD_BYTES, parse_field, serialize
from .refusals import Code, Refusal

MAX_SIGNATURES = 8
MAX_COMPONENTS = 32

# The values that change between a signer's requests, where they are digits or unescaped text.
_FRESH = re.compile(
    r';(created(?==[1-9])|expires(?==[1-9])|nonce(?=="))=([0-9]{1,15}|"[ !#-:<-\[\]-~]+")'
)
_SAMPLES = {"created": 1, "expires": 1, "nonce": "1"}
# Those of RFC 9421 section 2.3. An outline is remembered, and a stranger can add thousands more.
_KEPT_PARAMETERS = frozenset({*_SAMPLES, "alg", "keyid", "tag"})


@dataclass(slots=True, eq=False)
class Outline:
    """What a signer's signatures share. Its times and nonce may be samples of the same type."""

    label: str
    # In canonical form: "(…)".
    component_list: str
    parameters: dict[str, Any]


@dataclass(slots=True)
class Signature:
    """One label of `Signature-Input`, with its member of `Signature` if it has one."""

    outline: Outline
    # In canonical form: "(…);created=…".
    inner_list: str
    created: Any
    expires: Any
    nonce: Any
    value: bytes | None = None


def read_signatures(headers: Mapping[str, str]) -> list[Signature]:
    inputs, values = headers.get("signature-input"), headers.get("signature")
    if not (inputs and values):
        raise Refusal(Code.SIGNATURE_MISSING, "Send both Signature-Input and Signature.")
    signatures = read_inputs(inputs)
    for signature in signatures:
        signature.value = _value(values, signature.outline.label)
    return signatures


def read_inputs(header: str) -> list[Signature]:
    """Parse `Signature-Input`, or recall the parse of one that differed only in fresh values."""
    pieces = _FRESH.split(header, 3)
    fresh = pieces[2::3]
    del pieces[2::3]
    recalled = _outline(*pieces) if len(header) <= MAX_FIELD_BYTES else None
    if recalled is None:
        return parse_inputs(header)
    outline, created, expires, nonce = recalled
    return [
        Signature(
            outline,
            header.partition("=")[2],
            int(fresh[created]),
            int(fresh[expires]),
            None if nonce is None else fresh[nonce][1:-1],
        )
    ]


def parse_inputs(header: str) -> list[Signature]:
    signatures = []
    for label, (items, parameters) in _parse("Signature-Input", header).items():
        if not isinstance(items, list) or len(items) > MAX_COMPONENTS:
            raise Refusal(
                Code.MALFORMED,
                f"Signature-Input must give {label} a list of at most {MAX_COMPONENTS} components.",
            )
        kept = {name: value for name, value in parameters.items() if name in _KEPT_PARAMETERS}
        outline = Outline(label, serialize([(items, {})]), kept)
        inner_list = outline.component_list + parameter_list(parameters)
        signatures.append(Signature(outline, inner_list, *map(parameters.get, _SAMPLES)))
    return signatures


def parameter_list(parameters: Mapping[str, Any]) -> str:
    return serialize([([], parameters)]).removeprefix("()")


@lru_cache(maxsize=1024)
def _outline(opening: str, *pieces: str) -> tuple[Outline, int, int, int | None] | None:
    """Parse the header with a sample in each gap. The pieces are a name and what follows, in turn.

    Returns its outline, and which gaps are its two times and its nonce. None unless it is one
    signature in canonical form, and each gap is the parameter that it looked like.
    """
    names = pieces[::2]
    header = opening + "".join(
        f";{name}={serialize(_SAMPLES[name])}{rest}"
        for name, rest in zip(names, pieces[1::2], strict=True)
    )
    try:
        [only] = parse_inputs(header)
    except (Refusal, ValueError):
        return None
    found = {name: value for name, value in only.outline.parameters.items() if name in _SAMPLES}
    is_sound = (
        header == f"{only.outline.label}={only.inner_list}"
        and tuple(found) == names
        and {"created", "expires"} <= found.keys()
        # Or the gaps could be lookalikes in a String, and the real parameters equal the samples.
        and not _FRESH.search(pieces[-1])
        and all(serialize(value) == serialize(_SAMPLES[name]) for name, value in found.items())
    )
    if not is_sound:
        return None
    nonce = names.index("nonce") if "nonce" in names else None
    return only.outline, names.index("created"), names.index("expires"), nonce


def _value(header: str, label: str) -> bytes | None:
    # Where the header is exactly what a lone value is written as, that is the value.
    try:
        value = a2b_base64(header[len(label) + 2 : -1])
        is_lone = header == f"{label}=:{b2a_base64(value, newline=False).decode()}:"
    except ValueError:
        is_lone = False
    if is_lone and len(header) <= MAX_FIELD_BYTES:
        return value
    member = _parse("Signature", header).get(label, (None,))[0]
    return member if isinstance(member, bytes) else None


# Each of a request's labels asks for the same header.
@lru_cache(maxsize=2)
def _parse(name: str, header: str) -> Any:
    members = parse_field(name, header, unique=True)
    if len(members) > MAX_SIGNATURES:
        raise Refusal(Code.MALFORMED, f"Send at most {MAX_SIGNATURES} signatures.")
    return members
