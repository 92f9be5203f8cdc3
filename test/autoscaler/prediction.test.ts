import { expect, test } from "bun:test";
import { nextSpan } from "../../src/autoscaler/prediction/forecast.ts";
import { Predictor } from "../../src/autoscaler/prediction/predictor.ts";
import { predictionText } from "../../src/reports/prediction.ts";
import { seededRandom } from "../support/seeded-random.ts";
import { decideAt, NOW_MS } from "./support.ts";

const [SECOND, MINUTE, HOUR, DAY] = [1_000, 60_000, 3_600_000, 86_400_000];
const START_MS = 2_000;
const times = (count, ...gaps) => Array.from({ length: count }, () => gaps).flat();

/** A workload with the default idle time, which has just had its first request. */
class Learning {
  nowMs = Date.UTC(2027, 0, 4);
  wallAheadMs = 0;
  predictor = new Predictor(this.moment);

  constructor(readonly idleMs = MINUTE) {
    this.predictor.requestArrived(this.moment, idleMs);
  }

  get moment() {
    return { nowMs: this.nowMs, wallMs: this.nowMs + this.wallAheadMs };
  }

  get forecast() {
    return this.predictor.forecast(this.moment, this.idleMs, START_MS);
  }

  /** In whole minutes from now. */
  get spans() {
    const minutes = (atMs) => Math.round((atMs - this.moment.wallMs) / MINUTE);
    return this.forecast.spans.map(({ beginMs, endMs }) => `${minutes(beginMs)}-${minutes(endMs)}`).join(" ");
  }

  /** A request after each gap. Returns a letter for each: cold or warm. */
  after(gaps) {
    const starts = gaps.map((gapMs) => {
      this.nowMs += gapMs;
      const { wallMs } = this.moment;
      const warm = gapMs <= this.idleMs || nextSpan(this.forecast, wallMs)?.beginMs + START_MS <= wallMs;
      this.predictor.requestArrived(this.moment, this.idleMs);
      return warm ? "w" : "c";
    });
    return starts.join("");
  }
}

test.each([
  ["a timer of 5 minutes", times(4, 5 * MINUTE), "wwww", "4-6", "requests come about every 5 min"],
  ["an hourly timer", times(3, HOUR), "www", "59-61", "requests come about every 60 min"],
  ["a timer of 3 hours", times(3, 3 * HOUR), "cww", "178-182", "requests come about every 3 h"],
  ["a daily timer", times(3, DAY), "cww", "1426-1454", "requests come about every 24 h"],
  ["a weekly timer", times(3, 7 * DAY), "cww", "9979-10181", "requests come about every 7 days"],
  ["a timer that is a minute off", [15, 14, 16, 15].map((it) => it * MINUTE), "wwww", "13-17", "about every 15 min"],
  ["two gaps in turn", times(3, 7 * MINUTE, 23 * MINUTE), "wcwwww", "6-8 22-24", "at no regular time"],
  ["visitors", [3, 8, 14, 20].map((it) => it * MINUTE), "wwww", "0-40", "requests come at no regular time"],
  ["one gap", [4 * MINUTE], "w", "0-11 14-16 29-31 59-61 119-121", "still learning, with one gap of 4 min"],
])("%s", (_, gaps, starts, spans, pattern) => {
  const learning = new Learning();
  expect([learning.after(gaps), learning.spans]).toEqual([starts, spans]);
  expect(learning.forecast.pattern).toContain(pattern);
});

test("a job that sends requests for ten minutes of each hour is said to come every hour", () => {
  const learning = new Learning();
  expect(learning.after(times(3, ...times(20, 30 * SECOND), 50 * MINUTE))).toEndWith("w".repeat(42));
  expect(learning.forecast.pattern).toBe("requests come about every 60 min");
});

test("a gap that no gateway watched does not lengthen the period", () => {
  const learning = new Learning();
  learning.after([20 * MINUTE]);
  const { record } = learning.predictor;
  learning.nowMs += MINUTE;
  learning.predictor = new Predictor(learning.moment);
  learning.predictor.restore(record);
  learning.after([19 * MINUTE, 20 * MINUTE]);
  expect(learning.forecast.pattern).toBe("requests come about every 20 min");
});

test("requests are not said to have stopped when a longer window leaves nothing to predict", () => {
  const learning = new Learning();
  learning.after(times(3, 20 * MINUTE));
  learning.idleMs = 30 * MINUTE;
  expect(learning.forecast).toEqual({ pattern: "requests come about every 20 min", spans: [] });
});

test("a short idle time makes for short stays", () => {
  const learning = new Learning(6 * SECOND);
  expect(learning.after(times(3, 30 * SECOND))).toBe("www");
  const { pattern, spans } = learning.forecast;
  expect(pattern).toBe("requests come about every 30 s");
  expect(spans).toEqual([{ beginMs: learning.nowMs + 18_000, endMs: learning.nowMs + 39_500 }]);
});

test("a daily job's many pauses do not push out the day between its runs", () => {
  const learning = new Learning();
  const run = [...times(40, 3 * MINUTE), 22 * HOUR];
  learning.after(run);
  expect(learning.after([...run, ...run])).not.toContain("c");
});

test("a timer that rests at weekends is met on its second Monday", () => {
  expect(new Learning().after(times(2, ...times(4, DAY), 3 * DAY))).toBe("cwwwcwwwww");
});

test("a pattern that has changed is forgotten", () => {
  const learning = new Learning();
  learning.after(times(50, 15 * MINUTE));
  expect(learning.after(times(3, HOUR))).toBe("cww");
  expect([learning.forecast.pattern, learning.spans]).toEqual(["requests come about every 60 min", "14-16 59-61"]);
  learning.after(times(5, HOUR));
  expect(learning.spans).toBe("59-61");
  learning.after(times(16 * 24 * 6, 10 * MINUTE));
  expect(learning.spans).toBe("9-11");
  learning.after(times(100, 30 * SECOND));
  expect(learning.forecast.pattern).toBe("requests come at no regular time");
  learning.after([9 * DAY]);
  expect(learning.forecast.pattern).toStartWith("still learning, with no gap");
});

test("one irregular gap keeps a timer's workload awake only for a while", () => {
  const learning = new Learning();
  learning.after([...times(10, 15 * MINUTE), 30 * MINUTE]);
  expect(learning.spans).toBe("0-45");
  learning.after(times(16, 15 * MINUTE));
  expect(learning.spans).toBe("14-16 29-31");
});

test.each([
  ["forward, as after a suspend", 10 * HOUR],
  ["back", -10 * HOUR],
])("a wall clock that jumps %s makes no gap", (_, jumpMs) => {
  const learning = new Learning();
  learning.after(times(3, 20 * MINUTE));
  learning.wallAheadMs = jumpMs;
  learning.after(times(2, 20 * MINUTE));
  expect(learning.predictor.record.gaps.map(([length]) => length)).toEqual(times(4, 1_200));
  expect(learning.spans).toBe("19-21");
});

test("the record stays small, and gives another gateway the same forecast", () => {
  const random = seededRandom(1);
  const learning = new Learning();
  for (let round = 0; round < 300; round++) {
    learning.after([Math.round(60 * 2_000 ** random()) * SECOND]);
    const { forecast } = learning;
    const text = JSON.stringify(learning.predictor.record);
    const other = new Predictor(learning.moment);
    other.restore(JSON.parse(text));
    expect(other.forecast(learning.moment, MINUTE, undefined)).toEqual(forecast);
    expect(text.length).toBeLessThan(650);
  }
});

test("a stored record is joined with what this replica has seen since, and no gap counts twice", () => {
  const [leader, follower] = [new Learning(), new Learning()];
  leader.after(times(2, 20 * MINUTE));
  follower.after([20 * MINUTE + SECOND, 20 * MINUTE, 7 * MINUTE]);
  follower.predictor.restore(leader.predictor.record);
  expect(follower.predictor.record.gaps.map(([length]) => length)).toEqual([1_200, 1_200, 420]);
});

const SOUND = { version: 1, lastRequest: 1_800_000_000, gaps: [[900, 0]], startMs: 2_000 };
test.each([
  [null],
  ["text"],
  [[]],
  [{ ...SOUND, version: 2 }],
  [{ ...SOUND, lastRequest: 1e300 }],
  [{ ...SOUND, gaps: [[-1, 0]] }],
  [{ ...SOUND, gaps: [["900", 0]] }],
  [{ ...SOUND, gaps: times(33, [900, 0]) }],
  [{ ...SOUND, startMs: 1e15 }],
])("damaged record %# is ignored", (record) => {
  const predictor = new Predictor({ nowMs: 0, wallMs: 0 });
  predictor.restore(record);
  expect(predictor.record).toBeUndefined();
  predictor.restore(SOUND);
  expect(predictor.record).toEqual(SOUND);
});

test("with standby, a predicted span keeps the instance on standby", () => {
  const forecast = { pattern: "", spans: [{ beginMs: NOW_MS, endMs: NOW_MS + MINUTE }] };
  const spec = { standby: { durationMs: SECOND, size: {} } };
  expect(decideAt({ forecast, spec, pods: "i" })).toMatchObject({ target: { desired: 1 }, standby: true });
  expect(decideAt({ forecast, pods: "i" })).toMatchObject({ target: { desired: 1 }, standby: false });
});

test("a time that is far off is shown with its day", () => {
  const nowMs = new Date(2027, 0, 4, 10).getTime();
  const text = (aheadMs) => predictionText({ pattern: "so", wakeAtMs: nowMs + aheadMs }, nowMs);
  expect([text(890 * SECOND), text(DAY)]).toEqual(["so; waking at 10:14:50", "so; waking at 10:00:00 on Tue Jan 05"]);
});
