const FRACTION_DIGITS = { s: 0, ms: 3, us: 6, ns: 9 };
/** The calendar repeats after 400 years, which have this many seconds. */
const CYCLE = 146_097n * 86_400n;

function remainder(value: bigint, divisor: bigint): bigint {
  return ((value % divisor) + divisor) % divisor;
}

/** A time in ISO 8601, with all digits of its unit. A `Date` reaches only 275,000 years, so it gets one cycle. */
export function timeText(value: bigint, unit: keyof typeof FRACTION_DIGITS): string {
  const digits = FRACTION_DIGITS[unit];
  const perSecond = 10n ** BigInt(digits);
  const fraction = remainder(value, perSecond);
  const seconds = (value - fraction) / perSecond;
  const inCycle = remainder(seconds, CYCLE);
  const date = new Date(Number(inCycle) * 1000);
  const year = BigInt(date.getUTCFullYear()) + (400n * (seconds - inCycle)) / CYCLE;
  const yearText = year < 0n ? `-${String(-year).padStart(3, "0")}` : String(year).padStart(4, "0");
  const decimals = digits === 0 ? "" : `.${String(fraction).padStart(digits, "0")}`;
  return `${yearText}${date.toISOString().slice(4, 19)}${decimals}Z`;
}
