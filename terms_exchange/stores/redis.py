import json
from collections.abc import Iterable, Sequence
from time import monotonic
from typing import Any

from django.core.cache import caches
from django.core.exceptions import ImproperlyConfigured
from django_redis.cache import RedisCache
from redis import RedisError

from ..compat import primary_redis_url
from ..protocol.botauth import CLOCK_SKEW
from ..protocol.encoding import sha256
from .contract import GRACE_SECONDS, forgotten, replayed, unavailable
from .pruning import NonceSpan, merge

# After a failure, requests are refused at once until `maintain` gets an answer. The rest outlasts
# a timeout and the housekeeper's pause, so that it alone waits for a Redis that hangs.
REST_SECONDS = 5.0

# KEYS[1] holds the server's run id, and the latest `created` of any nonce that may be lost.
# A flush removes it; a restart or a failover changes the run id, even when old data came along.
_HORIZON = """
local info = redis.call('INFO', 'server')
local at = string.find(info, 'run_id:', 1, true)
local run_id = string.sub(info, at + 7, at + 46)
local epoch = redis.call('GET', KEYS[1])
if not epoch or string.sub(epoch, 1, 40) ~= run_id then
  epoch = run_id .. ARGV[1]
  redis.call('SET', KEYS[1], epoch)
end
local horizon = tonumber(string.sub(epoch, 41))
"""
# KEYS[2] is a sorted set of nonces. They do not expire by themselves: Redis would go by its own
# wall clock, and leave no record. KEYS[3] has each `NonceSpan` as text, scored by `keep_until`.
# Returns _CLAIMED, _REPLAYED, or the last `created` of a time whose nonces may be gone.
_CLAIM = """
local created, keep_until, score, nonce = tonumber(ARGV[2]), ARGV[3], ARGV[4], ARGV[5]
if created <= horizon then return horizon end
for _, span in ipairs(redis.call('ZRANGEBYSCORE', KEYS[3], keep_until, '+inf')) do
  local first, last = string.match(span, '(%S+) (%S+)')
  if tonumber(first) <= created and created <= tonumber(last) then return tonumber(last) end
end
return redis.call('ZADD', KEYS[2], 'NX', score, nonce) == 1 and -1 or 0
"""
_CLAIMED, _REPLAYED = -1, 0
# Returns the distinct scores of a batch of lapsed nonces and, if there are any, all the spans.
_FIND_LAPSED = """
local lapsed = redis.call('ZRANGEBYSCORE', KEYS[2], '-inf', ARGV[2], 'WITHSCORES', 'LIMIT', 0, 5000)
local scores = {}
for at = 2, #lapsed, 2 do
  if lapsed[at] ~= scores[#scores] then table.insert(scores, lapsed[at]) end
end
return {scores, #scores > 0 and redis.call('ZRANGEBYSCORE', KEYS[3], '-inf', '+inf') or {}}
"""
# It starts with a removal, because a full Redis refuses a script whose first write adds data.
_PRUNE = """
local old, new, scores = unpack(cjson.decode(ARGV[1]))
redis.call('ZREM', KEYS[3], '', unpack(old))
for _, span in ipairs(new) do redis.call('ZADD', KEYS[3], string.match(span, '%S+$'), span) end
for _, score in ipairs(scores) do redis.call('ZREMRANGEBYSCORE', KEYS[2], score, score) end
"""
# A nonce's score is its `keep_until` times this, plus the seconds from `created` to then.
_SCORE_UNIT = 1_000_000
_ADD = """
local total = redis.call('INCRBY', KEYS[1], ARGV[1])
redis.call('EXPIRE', KEYS[1], ARGV[2])
return total
"""
# Tries each command that the scripts above use, on scratch keys. Returns the first that fails.
_PROBE = """
for _, call in ipairs({
  {'INFO', 'server'},
  {'SET', KEYS[1], 0, 'EX', 1},
  {'GET', KEYS[1]},
  {'INCRBY', KEYS[1], 1},
  {'EXPIRE', KEYS[1], 0},
  {'ZADD', KEYS[2], 0, ''},
  {'ZRANGEBYSCORE', KEYS[2], 0, 0},
  {'ZREM', KEYS[2], ''},
  {'ZREMRANGEBYSCORE', KEYS[2], 0, 0},
}) do
  local reply = redis.pcall(unpack(call))
  if type(reply) == 'table' and reply.err then
    return redis.error_reply(reply.err .. ' (' .. call[1] .. ')')
  end
end
"""


def connect(alias: str) -> Any:
    """Return a client for the alias's primary server, on a connection pool of its own.

    django-redis keeps one pool for each URL, with the timeouts of whichever alias came first.
    """
    cache: Any = caches[alias]
    if not isinstance(cache, RedisCache):
        raise ImproperlyConfigured(f"its backend is {type(cache).__module__}")
    factory = cache.client.connection_factory
    pool = factory.get_connection_pool(factory.make_connection_params(primary_redis_url(cache)))
    return factory.redis_client_cls(connection_pool=pool, **factory.redis_client_cls_kwargs)


def probe(alias: str, redis: Any) -> None:
    """Raise the `RedisError` that would keep the store from working, if there is one."""
    keys = [_key_prefix(alias) + name for name in ("probe", "probe-set")]
    redis.evalsha(redis.script_load(_PROBE), len(keys), *keys)


def _key_prefix(alias: str) -> str:
    # The alias's own prefix keeps sites apart. Its VERSION is left out: raising it is no flush.
    # The braces put every key in one slot, as a clustered Redis demands of a script's keys.
    return f"{caches[alias].key_prefix}:{{terms_exchange}}:"


class RedisStore:
    is_in_database = False

    def __init__(self, alias: str) -> None:
        redis = connect(alias)
        self._prefix = _key_prefix(alias)
        self._nonce_keys = [self._prefix + name for name in ("epoch", "nonces", "pruned")]
        self._claim = redis.register_script(_HORIZON + _CLAIM)
        self._find_lapsed = redis.register_script(_HORIZON + _FIND_LAPSED)
        self._prune = redis.register_script(_PRUNE)
        self._add = redis.register_script(_ADD)
        self._info = redis.info
        self._rest_until = 0.0

    def claim(self, nonce: str, *, created: int, expires: int, now: float) -> None:
        keep_until = expires + GRACE_SECONDS
        score = keep_until * _SCORE_UNIT + keep_until - created
        arguments = [int(now) + CLOCK_SKEW, created, keep_until, score, _digest(nonce)]
        answer = self._run(self._claim, self._nonce_keys, arguments)
        if answer != _CLAIMED:
            raise replayed() if answer == _REPLAYED else forgotten(answer, now)

    def add(self, counter: str, amount: int, *, expires: int, now: float) -> int:
        key = f"{self._prefix}count:{_digest(counter)}"
        return self._run(self._add, [key], [amount, max(expires + GRACE_SECONDS - int(now), 1)])

    def maintain(self, now: float) -> None:
        # This also notices a loss, which starts the wait before a request has to.
        arguments = [int(now) + CLOCK_SKEW, int(now) * _SCORE_UNIT - 1]
        scores, spans = self._ask(self._find_lapsed, self._nonce_keys, arguments)
        if scores:
            recorded = [NonceSpan(*map(int, span.split())) for span in spans]
            self._remove([int(float(score)) for score in scores], recorded)
        self._rest_until = 0.0

    def statistics(self, names: Iterable[str]) -> dict[str, int]:
        # This does not wait out a failure, since a Redis that is full still answers.
        try:
            info = self._info()
        except RedisError as error:
            raise unavailable() from error
        return {name: info[name] for name in names if name in info}

    def _remove(self, scores: list[int], recorded: list[NonceSpan]) -> None:
        """Remove the nonces with these scores, and widen the spans to cover them, in one step."""
        widened = merge([*recorded, *map(_span_of, scores)])
        old, new = ([" ".join(map(str, span)) for span in some] for some in (recorded, widened))
        # Scores go as text, since Lua would round them.
        self._ask(self._prune, self._nonce_keys, [json.dumps([old, new, [*map(str, scores)]])])

    def _run(self, script: Any, keys: list[str], arguments: Sequence[object]) -> int:
        if monotonic() < self._rest_until:
            raise unavailable()
        return int(self._ask(script, keys, arguments))

    def _ask(self, script: Any, keys: list[str], arguments: Sequence[object]) -> Any:
        try:
            return script(keys, arguments)
        except RedisError as error:
            self._rest_until = monotonic() + REST_SECONDS
            raise unavailable() from error


def _digest(name: str) -> str:
    return sha256(name.encode())[:16].hex()


def _span_of(score: int) -> NonceSpan:
    keep_until, age = divmod(score, _SCORE_UNIT)
    return NonceSpan(keep_until - age, keep_until - age, keep_until)
