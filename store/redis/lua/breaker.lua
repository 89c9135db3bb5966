-- KEYS: the account's breaker, and the set of accounts that have tripped.
-- ARGV: the operation, then its own arguments. Times are milliseconds.
--
-- A closed breaker holds at most `strikes`. An open one holds `failure`, `since`, `failed_at`,
-- `failed_probes`, `next_probe` and, while a probe is out, `probe_until`.

local STRIKES = 5
local FIRST_WAIT, LONGEST_WAIT = 30000, 300000
local EARLY_PROBES = 3
-- Longer than the longest request, so it ends only a probe whose owner died.
local PROBE_LEASE = 75000
local FORGET_AFTER = 86400000

local key, tripped_key = KEYS[1], KEYS[2]

local function get(field)
  return redis.call('HGET', key, field)
end

local function get_number(field)
  return tonumber(get(field) or 0)
end

local function gate(accepted_at)
  local failure = get('failure')
  if not failure then return {'closed', ''} end
  if get_number('probe_until') > now then return {'probing', failure} end
  -- The user may have mended the cause before this run. A probe that ends unknown costs money, though.
  local early = accepted_at > get_number('failed_at')
    and get_number('failed_probes') < EARLY_PROBES
    and failure ~= 'unknown'
  if not early and now < get_number('next_probe') then
    return {'open', failure, now - get_number('since'), get_number('next_probe') - now}
  end
  redis.call('HSET', key, 'probe_until', now + PROBE_LEASE)
  return {'probe', failure}
end

local function open(account, failure, failed_probes)
  -- Backfills wait for an unavailable vendor, and its probes are not billed, so they do not back off.
  local exponent = failure == 'unavailable' and 0 or failed_probes
  local wait = math.floor(math.min(FIRST_WAIT * 2 ^ exponent, LONGEST_WAIT))
  redis.call('HSETNX', key, 'since', now)
  redis.call('HSET', key,
    'failure', failure, 'failed_at', now, 'failed_probes', failed_probes, 'next_probe', now + wait)
  redis.call('PEXPIRE', key, FORGET_AFTER)
  redis.call('SADD', tripped_key, account)
  redis.call('PEXPIRE', tripped_key, FORGET_AFTER)
end

local function record(account, outcome)
  local is_open = get('failure')
  -- With no probe out, this answers a request that was sent before the breaker opened.
  if is_open and redis.call('HDEL', key, 'probe_until') == 0 then return end
  if outcome == 'throttled' then return end
  if outcome == 'healthy' then
    redis.call('DEL', key)
  elseif is_open then
    open(account, outcome, get_number('failed_probes') + 1)
  elseif outcome == 'unauthorized' or outcome == 'out_of_credits'
    or redis.call('HINCRBY', key, 'strikes', 1) >= STRIKES then
    open(account, outcome, 0)
  else
    redis.call('PEXPIRE', key, FORGET_AFTER)
  end
end

if ARGV[1] == 'gate' then return gate(tonumber(ARGV[2])) end
for i = 3, #ARGV do record(ARGV[2], ARGV[i]) end
