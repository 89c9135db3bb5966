-- KEYS: the pause, the waiting interactive callers, the waiting tenants, this tenant's token bucket, then a
-- log and a pace for each window.
-- ARGV: the operation, the windows as JSON, the tenant's share as JSON, then the operation's own arguments. Times are milliseconds.
--
-- A log is a sorted set with one member for each grant, "<slots>:<id>", scored by when it was sent. Its
-- member "used" holds their sum, negated to stay out of every range of times.

-- An unconfirmed grant is dated this far ahead, so that it cannot age out while money is being reserved.
local CONFIRM_WITHIN = 5000
-- Slots are kept for an interactive caller from this long before it is due back until this long after.
local KEEP_BEFORE, KEEP_AFTER = 61000, 1000
-- A caller's timer may fire a little early.
local TIMER_SLACK = 5
-- How soon a backfill that gave way asks again.
local GIVE_WAY = 100
-- Bounds the work of giving advice. Advice that falls short only costs another call.
local LOOK_AHEAD = 64
-- A tenant that was refused slots counts as waiting until this long after it is due back.
local TENANT_GRACE = 1500

local pause_key, waiting_key, tenants_key = KEYS[1], KEYS[2], KEYS[3]
local windows, share = cjson.decode(ARGV[2]), cjson.decode(ARGV[3])
share.pace_key = KEYS[4]
for i, window in ipairs(windows) do
  window.log, window.pace_key = KEYS[2 * i + 3], KEYS[2 * i + 4]
end

local function slots_of(member)
  return tonumber(string.match(member, '^%d+'))
end

local function total(members)
  local slots = 0
  for _, member in ipairs(members) do slots = slots + slots_of(member) end
  return slots
end

local function add_entry(window, slots, id, at)
  redis.call('ZADD', window.log, at, slots .. ':' .. id)
  redis.call('ZINCRBY', window.log, -slots, 'used')
  redis.call('PEXPIRE', window.log, window.span + CONFIRM_WITHIN)
end

local function count_used(window)
  local aged = total(redis.call('ZRANGEBYSCORE', window.log, '(0', now - window.span))
  if aged > 0 then
    redis.call('ZREMRANGEBYSCORE', window.log, '(0', now - window.span)
    redis.call('ZINCRBY', window.log, aged, 'used')
  end
  return math.abs(tonumber(redis.call('ZSCORE', window.log, 'used') or 0))
end

-- The entries that leave the window within `lead`, oldest first, each followed by its time.
local function leaving(window, lead)
  return redis.call('ZRANGEBYSCORE', window.log, '(0', now + lead - window.span, 'WITHSCORES')
end

-- How long a grant must be held back, because it took slots that were not free yet.
local function time_until_free(window)
  local owed, wait = window.soon - window.room, 0
  for i = 1, #window.leaving, 2 do
    if owed <= 0 then break end
    owed, wait = owed - slots_of(window.leaving[i]), window.leaving[i + 1] + window.span - now
  end
  return wait
end

local function count_tokens(window)
  local pace = redis.call('HMGET', window.pace_key, 'tokens', 'at')
  if not pace[1] then return window.burst end
  return math.min(window.burst, pace[1] + math.max(0, now - pace[2]) * window.rate)
end

-- Interactive callers spend tokens too, into debt, so that a backfill is paced at what they leave.
local function save_tokens(window, tokens)
  window.tokens = math.max(tokens, -window.slots)
  redis.call('HSET', window.pace_key, 'tokens', window.tokens, 'at', now)
  redis.call('PEXPIRE', window.pace_key, 3 * window.span)
end

-- Until the window has room, and a moment longer if that frees more of the slots wanted.
local function wait_for_room(window, wanted)
  if window.room > 0 then return 0 end
  local entries = redis.call('ZRANGEBYSCORE', window.log, '(0', '+inf', 'WITHSCORES', 'LIMIT', 0, LOOK_AHEAD)
  local room, wait, latest = window.room - window.soon, 0, math.huge
  for i = 1, #entries, 2 do
    local free_in = math.min(tonumber(entries[i + 1]), now) + window.span - now
    if room >= wanted or free_in > latest then break end
    room, wait = room + slots_of(entries[i]), free_in
    if room > 0 then latest = math.min(latest, free_in + window.linger) end
  end
  return wait
end

local function wait_for_tokens(window, wanted)
  return math.ceil((math.min(wanted, window.group) - window.tokens) / window.rate)
end

local function kept_for_interactive()
  return total(redis.call('ZRANGEBYSCORE', waiting_key, now - KEEP_AFTER, now + KEEP_BEFORE))
end

-- Callers have no name: one that asks now is taken to be those that were due back.
local function stop_waiting(count)
  redis.call('ZREMRANGEBYSCORE', waiting_key, '-inf', now - KEEP_AFTER)
  for _, member in ipairs(redis.call('ZRANGEBYSCORE', waiting_key, '-inf', now + TIMER_SLACK)) do
    if count <= 0 then break end
    count = count - slots_of(member)
    redis.call('ZREM', waiting_key, member)
  end
end

local function start_waiting(count, id, wait)
  redis.call('ZADD', waiting_key, now + wait, count .. ':' .. id)
  redis.call('PEXPIRE', waiting_key, math.max(wait + KEEP_AFTER, redis.call('PTTL', waiting_key)))
end

-- Each tenant has a token bucket, which refills at the vendor's rate divided by the number of waiting
-- tenants. It limits `count` only while another tenant waits. An interactive caller may overdraw it by a burst.
local function limit_to_share(count, interactive)
  if not share.rate then return count end
  redis.call('ZREMRANGEBYSCORE', tenants_key, '-inf', now)
  local others = redis.call('ZCARD', tenants_key) - (redis.call('ZSCORE', tenants_key, share.pace_key) and 1 or 0)
  share.rate = share.rate / (others + 1)
  share.burst, share.group = 1 + share.rate * share.burst_ms, math.max(1, math.floor(share.rate * share.group_ms))
  share.tokens, share.slots = count_tokens(share), share.slots + share.burst
  if others == 0 then return count end
  -- Slots that it took while no other tenant waited are not charged beyond the overdraft.
  share.tokens = math.max(share.tokens, -share.burst)
  share.is_exhausted = share.tokens < 1
  return math.max(0, math.min(count, math.floor(share.tokens + (interactive and share.burst or 0))))
end

local function charge_share(granted, refused, wait)
  if not share.rate then return end
  save_tokens(share, share.tokens - granted)
  if refused == 0 then return end
  redis.call('ZADD', tenants_key, 'GT', now + wait + TENANT_GRACE, share.pace_key)
  redis.call('PEXPIRE', tenants_key, math.max(wait + TENANT_GRACE, redis.call('PTTL', tenants_key)))
end

local function count_allowed(count, interactive, kept, lead)
  for _, window in ipairs(windows) do
    -- A tenant that has overdrawn its bucket leaves the headroom to other tenants' interactive calls.
    local has_headroom = interactive and (share.tokens or 0) >= -window.headroom
    window.room = window.slots - count_used(window) - (has_headroom and 0 or window.headroom)
    window.leaving, window.soon = leaving(window, lead), 0
    for i = 1, #window.leaving, 2 do window.soon = window.soon + slots_of(window.leaving[i]) end
    window.room = window.room + window.soon
    count = math.min(count, window.room - kept)
    if window.rate > 0 then
      window.tokens = count_tokens(window)
      if not interactive then count = math.min(count, math.floor(window.tokens)) end
    end
  end
  return math.max(count, 0)
end

local function advise(wanted, interactive, lead)
  local wait = 0
  for _, window in ipairs(windows) do
    wait = math.max(wait, wait_for_room(window, wanted) - lead)
    if window.rate > 0 and not interactive then wait = math.max(wait, wait_for_tokens(window, wanted)) end
  end
  return wait
end

local function take(id, requested, interactive, lead)
  local paused_for = math.max(0, (redis.call('GET', pause_key) or 0) - now)
  if #windows == 0 then return {paused_for > 0 and 0 or requested, paused_for, 0} end

  local count, kept = limit_to_share(requested, interactive), 0
  if interactive then stop_waiting(requested) else kept = kept_for_interactive() end
  local granted = count_allowed(paused_for > 0 and 0 or count, interactive, kept, lead)
  local hold = 0
  if granted > 0 then
    for _, window in ipairs(windows) do
      add_entry(window, granted, id, now + CONFIRM_WITHIN)
      window.room = window.room - granted
      hold = math.max(hold, time_until_free(window))
      if window.rate > 0 then save_tokens(window, window.tokens - granted) end
    end
  end

  local wait = 0
  if granted < count then
    wait = math.max(advise(count - granted, interactive, lead), paused_for, kept > 0 and GIVE_WAY or 1)
    if interactive and not share.is_exhausted then start_waiting(count - granted, id, wait) end
  elseif granted < requested then
    local overdraft = interactive and share.burst or 0
    local missing = math.min(requested - granted, share.group) + granted - share.tokens - overdraft
    wait = math.max(math.ceil(missing / share.rate), paused_for, 1)
  end
  charge_share(granted, requested - granted, wait)
  return {granted, wait, hold}
end

local function confirm(id, granted, used)
  if used < granted and redis.call('EXISTS', share.pace_key) == 1 then
    redis.call('HINCRBYFLOAT', share.pace_key, 'tokens', granted - used)
  end
  for _, window in ipairs(windows) do
    if redis.call('ZREM', window.log, granted .. ':' .. id) == 1 then
      redis.call('ZINCRBY', window.log, granted, 'used')
      if window.rate > 0 and used < granted then save_tokens(window, count_tokens(window) + granted - used) end
    end
    if used > 0 then add_entry(window, used, id .. ':sent', now) end
  end
end

local function pause(duration)
  if now + duration > tonumber(redis.call('GET', pause_key) or 0) then
    redis.call('SET', pause_key, now + duration, 'PX', duration)
  end
end

if ARGV[1] == 'take' then return take(ARGV[4], tonumber(ARGV[5]), ARGV[6] == '1', tonumber(ARGV[7])) end
if ARGV[1] == 'confirm' then return confirm(ARGV[4], tonumber(ARGV[5]), tonumber(ARGV[6])) end
return pause(tonumber(ARGV[4]))
