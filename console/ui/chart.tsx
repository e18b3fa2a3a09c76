/** @jsxImportSource preact */
/** Outcomes over time, as stacked bars. */

import { BarController, BarElement, CategoryScale, Chart, LinearScale, Tooltip } from "chart.js";
import type { VNode } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";
import type { OutcomeStep } from "../data/overview.ts";
import { parseTime } from "../format.ts";
import { labelOf, PARTS, runsIn } from "../outcomes.ts";
import { MINUTE_MS, type Period, startOf } from "../periods.ts";

Chart.register(BarController, BarElement, CategoryScale, LinearScale, Tooltip);

interface Props {
  steps: OutcomeStep[];
  period: Period;
  now: number;
  /** The chart in words. */
  summary: string;
}

/** Every step of the period, those without runs too. */
function timeline({ steps, period, now }: Props): { label: string; step?: OutcomeStep }[] {
  const byTime = new Map(steps.map((step) => [parseTime(step.starts_at).getTime(), step]));
  const format = new Intl.DateTimeFormat("en-GB", {
    weekday: period.minutes > 24 * 60 ? "short" : undefined,
    hour: "2-digit",
    minute: "2-digit",
  });
  const end = Math.max(now, ...byTime.keys());
  const bars = [];
  for (let time = startOf(period, now); time <= end; time += period.stepMinutes * MINUTE_MS) {
    bars.push({ label: format.format(time), step: byTime.get(time) });
  }
  return bars;
}

function draw(canvas: HTMLCanvasElement, props: Props): Chart {
  const style = getComputedStyle(canvas);
  const colour = (name: string) => style.getPropertyValue(`--${name}`);
  const ticks = { color: colour("muted"), font: { family: style.fontFamily, size: 11 } };
  const bars = timeline(props);
  return new Chart(canvas, {
    type: "bar",
    data: {
      labels: bars.map(({ label }) => label),
      // Trouble lies on the baseline, where its height is easiest to compare.
      datasets: PARTS.toReversed().map((part) => ({
        label: labelOf(part),
        data: bars.map(({ step }) => step ? runsIn(step, part) : 0),
        backgroundColor: colour(part),
        categoryPercentage: 0.85,
      })),
    },
    options: {
      animation: false,
      maintainAspectRatio: false,
      interaction: { mode: "index", intersect: false },
      plugins: { tooltip: { itemSort: (a, b) => b.datasetIndex - a.datasetIndex } },
      scales: {
        x: {
          stacked: true,
          grid: { display: false },
          border: { color: colour("line") },
          ticks: { ...ticks, maxRotation: 0, autoSkipPadding: 40 },
        },
        y: {
          stacked: true,
          grid: { color: colour("line"), drawTicks: false },
          border: { display: false },
          ticks: { ...ticks, precision: 0, maxTicksLimit: 5, padding: 8 },
        },
      },
    },
  });
}

function usePrefersDark(): boolean {
  const [query] = useState(() => matchMedia("(prefers-color-scheme: dark)"));
  const [isDark, setDark] = useState(query.matches);
  useEffect(() => {
    const follow = () => setDark(query.matches);
    query.addEventListener("change", follow);
    return () => query.removeEventListener("change", follow);
  }, [query]);
  return isDark;
}

export function OutcomeChart(props: Props): VNode {
  const canvas = useRef<HTMLCanvasElement>(null);
  const isDark = usePrefersDark();
  useEffect(() => {
    const chart = canvas.current && draw(canvas.current, props);
    return () => chart?.destroy();
  }, [props.steps, isDark]);
  return (
    <div class="chart">
      <canvas ref={canvas} role="img" aria-label={props.summary} />
    </div>
  );
}
