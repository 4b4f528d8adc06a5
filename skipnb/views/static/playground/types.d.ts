/** A row for each example, one after another. */
type Matrix = Float32Array;
type Shortcut = "none" | "identity" | "scaled" | "projected" | "gated";
type TaskName = "spirals" | "photograph" | "digits";

/** One run, in full. */
interface Settings {
  task: TaskName;
  depth: number;
  width: number;
  shortcut: Shortcut;
  bias: number;
  scale: number;
  norm: "none" | "layer" | "batch";
  activation: "tanh" | "relu";
  optimiser: "adam" | "sgd";
  rate: number;
  batch: number;
  steps: number;
  seed: number;
}

/** What views/race.py sends: `x` and `y` are gzipped bytes, in base 64. */
interface Packet { x: string; y: string; scale: number; shift: number[]; outputs: number; colours: boolean }
interface Examples extends Omit<Packet, "x" | "y"> { x: Matrix; y: Uint8Array; inputs: number; count: number }

/** What the reader looks at: the head reads the stream after `layer`, and `deleted` layers are left out. */
interface View { layer: number; deleted: number[] }
interface Order extends View { until: number }

interface Standing {
  losses: number[];
  divergedAt: number | null;
  error: number;
  signal: number[];
  gradient: number[];
  opening: number[];
  answers: Matrix;
}
interface Progress { step: number; racers: Standing[] }

/** What views/race.py writes at the top of the script. */
declare const SOURCES: { worker: string; python: string; colours: Record<Shortcut, string> };

/** What a page or a widget supplies. `link` is the playground's page; without one, the address is left alone. */
interface Host { packet(task: TaskName): Promise<Packet>; link?: string; compact?: boolean }
