// The Gantt chart. Only what is in view is drawn, so that ten thousand tasks cost little more than ten.
// `chart.py` makes the data, in which times are shares of the makespan.
"use strict";
const byId = (id) => document.getElementById(id);
const data = JSON.parse(byId("data").textContent);
const [frame, chart, strips, tip] = ["frame", "chart", "strips", "tip"].map(byId);
const [AXIS, STRIP, TALLEST, PRINTED] = [24, 56, 520, 470];
const [INK, GREY, BLUE, ORANGE, RED, CLOSED] = ["#1f2937", "#6b7280", "#9cc0de", "#f5a262", "#b91c1c", "#d1d5dbcc"];
// For each kind of mark: its colour, and where in its row it begins and ends.
const MARKS = {
  closed: [CLOSED, 0, 1],
  "also held": ["#e7d9c4", 0.1, 0.9],
  setup: [GREY, 0.3, 0.7],
  late: [RED, 0.9, 1],
  due: [INK, 0.55, 1],
};
const critical = new Set(data.critical);
const machines = new Map([...new Set(data.machine ?? [])].map((name, at) => [name, at]));
const palette = data.colours.map((colour) => `rgb(${colour})`);
const state = { from: 0, to: 1, matches: null, match: -1, printing: false };

const view = () => data.views[byId("rows").value];
const text = (column, at) => data.texts[column[at]];
const clamp = (value, least, most) => Math.min(Math.max(value, least), most);
const margin = () => Math.min(byId("rows").value === "activity" ? 240 : 130, frame.clientWidth / 3);
const xOf = (time) => margin() + ((time - state.from) / (state.to - state.from)) * (frame.clientWidth - margin() - 8);
const timeOf = (x) => state.from + ((x - margin()) / (frame.clientWidth - margin() - 8)) * (state.to - state.from);
const figure = (share) => `${(share * data.length).toLocaleString("en", { maximumSignificantDigits: 5 })} ${data.unit}`;

function rowHeight() {
  const count = view().names.length;
  return state.printing ? Math.min(26, PRINTED / count) : clamp(TALLEST / count, 16, 34);
}

function colourOf(task) {
  const by = byId("colour").value;
  if (by === "critical") return critical.has(task) ? ORANGE : BLUE;
  return palette[by === "group" ? data.group[task] : machines.get(data.machine[task])];
}

function pen(canvas, height) {
  const [width, ratio] = [frame.clientWidth, Math.max(devicePixelRatio, state.printing ? 2 : 1)];
  Object.assign(canvas, { width: width * ratio, height: height * ratio });
  Object.assign(canvas.style, { width: `${width}px`, height: `${height}px` });
  const context = canvas.getContext("2d");
  context.scale(ratio, ratio);
  return Object.assign(context, { font: "12px system-ui, sans-serif", textBaseline: "middle" });
}

function box(context, colour, x, y, width, height) {
  context.fillStyle = colour;
  context.fillRect(x, y, width, height);
}

// Writes as much of a text as fits, and nothing if that is under three letters.
function write(context, words, x, y, room, align = "left") {
  const wide = context.measureText(words).width;
  const count = wide <= room ? words.length : Math.floor((words.length * room) / wide) - 2;
  if (count < Math.min(3, words.length)) return;
  Object.assign(context, { fillStyle: INK, textAlign: align });
  context.fillText(count < words.length ? `${words.slice(0, count)}\u2026` : words, x, y);
}

function drawAxis(context, height) {
  const spacing = ([times, labels]) => xOf(times[1] ?? 9) - xOf(0) >= context.measureText(labels.at(-1)).width + 28;
  const [times, labels] = data.ticks.find(spacing) ?? data.ticks.at(-1) ?? [[], []];
  box(context, "white", 0, 0, frame.clientWidth, AXIS);
  times.forEach((time, at) => {
    if (time < state.from || time > state.to) return;
    box(context, "#00000018", xOf(time), AXIS - 6, 1, height);
    const half = context.measureText(labels[at]).width / 2;
    write(context, labels[at], Math.min(xOf(time), frame.clientWidth - half), AXIS / 2 - 2, Infinity, "center");
  });
}

function drawChart() {
  const [rows, step, left] = [view(), rowHeight(), margin()];
  const whole = rows.names.length * step + AXIS;
  const height = state.printing ? whole : Math.min(whole, TALLEST + AXIS);
  frame.style.height = `${height + 1}px`;
  byId("room").style.height = `${whole - height}px`;
  const [context, width, scrolled] = [pen(chart, height), frame.clientWidth, state.printing ? 0 : frame.scrollTop];
  const yOf = (row) => AXIS + row * step - scrolled;
  const [first, last] = [Math.floor(scrolled / step), Math.min((scrolled + height) / step, rows.names.length)];
  const [origin, scale] = [xOf(0), xOf(1) - xOf(0)];
  // Calls `paint` with the left and the width of a stretch, if it is in view.
  const inView = (from, to, top, bottom, paint) => {
    if (bottom < first || top > last || to < state.from || from > state.to) return;
    const x = Math.max(origin + from * scale, left);
    paint(x, Math.max(Math.min(origin + to * scale, width) - x, 1.5));
  };

  for (let row = first; row < last; ++row) {
    if (rows.section[row] % 2) box(context, "#f3f4f6", 0, yOf(row), width, step);
    if (row % Math.ceil(11 / step) === 0) write(context, text(rows.names, row), left - 8, yOf(row + 0.5), left - 10, "right");
  }
  rows.task.forEach((task, bar) =>
    inView(data.start[task], data.finish[task], rows.top[bar], rows.bottom[bar], (x, wide) => {
      const [y, tall] = [yOf(rows.top[bar] + 0.1), (rows.bottom[bar] - rows.top[bar] + 0.8) * step];
      context.globalAlpha = !state.matches || state.matches.has(task) ? 1 : 0.15;
      box(context, data.start[task] < data.finish[task] ? colourOf(task) : INK, x, y, wide > 4 ? wide - 1 : wide, tall);
      if (critical.has(task) && wide > 3) context.strokeRect(x + 0.5, y + 0.5, wide - 2, tall - 1);
      if (wide > 18 && tall > 11) write(context, text(data.title, task), x + 3, y + tall / 2, wide - 6);
    }),
  );
  context.globalAlpha = 1;
  for (const [kind, [colour, from, to]] of Object.entries(MARKS)) {
    const [row, begins, ends] = rows.marks[kind] ?? [[]];
    row.forEach((own, at) =>
      inView(begins[at], ends[at], own, own, (x, wide) => box(context, colour, x, yOf(own + from), wide, (to - from) * step)),
    );
  }
  drawAxis(context, height);
}

function drawStrips() {
  const [context, left, width] = [pen(strips, data.strips.length * STRIP), margin(), frame.clientWidth];
  data.strips.forEach((strip, at) => {
    const [floor, tall] = [(at + 1) * STRIP - 1, STRIP - 12];
    const steps = ([times, shares], paint) =>
      times.forEach((time, step) => {
        const [x, end] = [time, times[step + 1] ?? 1].map((one) => clamp(xOf(one), left, width));
        if (end > x) paint(x, end - x + 0.3, shares[step] * tall);
      });
    steps(strip.held, (x, wide, high) => box(context, BLUE, x, floor - high, wide, high));
    if (strip.there) steps(strip.there, (x, wide, high) => box(context, CLOSED, x, floor - tall, wide, tall - high));
    box(context, "#d1d5db", left, floor, width, 1);
    for (let x = left; strip.is_limit && x < width; x += 8) box(context, GREY, x, floor - tall, 4, 1);
    write(context, strip.name, left - 8, floor - tall / 2 - 8, left - 10, "right");
    write(context, `${strip.is_limit ? "of" : "up to"} ${strip.top}`, left - 8, floor - tall / 2 + 8, left - 10, "right");
  });
}

function drawLegend() {
  const names = { group: data.groups, machine: [...machines.keys()].map((at) => data.texts[at]), critical: [] }[byId("colour").value];
  const entries = names.length <= 30 ? names.map((name, at) => [name || "others", { background: palette[at] }]) : [];
  entries.push(["critical path", { border: "1px solid black", background: names.length ? "" : ORANGE }]);
  for (const kind in view().marks) entries.push([kind, { background: MARKS[kind][0], width: kind === "due" ? "2px" : "" }]);
  byId("legend").replaceChildren(
    ...entries.map(([name, style]) => {
      const [entry, swatch] = ["span", "i"].map((tag) => document.createElement(tag));
      Object.assign(swatch.style, style);
      entry.append(swatch, name);
      return entry;
    }),
    `Axis: ${data.axis}.`,
  );
}

function draw() {
  drawChart();
  drawStrips();
}

function show(from, to) {
  const length = clamp(to - from, 1e-6, 1);
  state.from = clamp(from, 0, 1 - length);
  state.to = state.from + length;
  draw();
}

function zoom(factor, around = (state.from + state.to) / 2) {
  show(around - (around - state.from) * factor, around + (state.to - around) * factor);
}

function taskAt(x, y) {
  const [rows, row] = [view(), Math.floor((y - AXIS + frame.scrollTop) / rowHeight())];
  const [early, late] = [timeOf(x - 1.5), timeOf(x + 1.5)];
  const isHere = (task, bar) => rows.top[bar] <= row && row <= rows.bottom[bar] && data.start[task] <= late && early <= data.finish[task];
  return x < margin() || y < AXIS ? undefined : rows.task.find(isHere);
}

function describe(task) {
  const [title, name] = [text(data.title, task), text(data.name, task)];
  const span = data.dates?.map((dates) => text(dates, task)) ?? [data.start, data.finish].map((times) => figure(times[task]));
  return [
    title + (name === title ? "" : ` (${name})`),
    [data.groups[data.group[task]], data.machine && `on ${text(data.machine, task)}`].filter(Boolean).join(", "),
    `${span.join(" to ")}, for ${figure(data.finish[task] - data.start[task])}`,
    data.cause && `Starts then because ${text(data.cause, task)}.`,
    critical.has(task) && "On the critical path.",
  ];
}

function search() {
  const wanted = byId("search").value.trim().toLowerCase();
  const words = (task) => [text(data.title, task), text(data.name, task), data.groups[data.group[task]]];
  const found = [...data.start.keys()].filter((task) => words(task).some((one) => one.toLowerCase().includes(wanted)));
  state.matches = wanted ? new Set(found.sort((one, other) => data.start[one] - data.start[other])) : null;
  state.match = -1;
  byId("found").value = wanted ? `${found.length.toLocaleString("en")} found` : "";
  draw();
}

function nextMatch() {
  if (!state.matches?.size) return;
  const task = [...state.matches][(state.match = (state.match + 1) % state.matches.size)];
  const room = 4 * Math.max(data.finish[task] - data.start[task], 1e-4);
  frame.scrollTop = view().top[view().task.indexOf(task)] * rowHeight() - TALLEST / 2;
  show(data.start[task] - room, data.finish[task] + room);
}

chart.onpointermove = (event) => {
  if (event.buttons === 1) {
    const moved = timeOf(event.movementX) - timeOf(0);
    show(state.from - moved, state.to - moved);
  }
  const task = event.buttons ? undefined : taskAt(event.offsetX, event.offsetY);
  tip.hidden = task === undefined;
  if (tip.hidden) return;
  tip.textContent = describe(task).filter(Boolean).join("\n");
  tip.style.left = `${Math.max(Math.min(event.clientX + 14, innerWidth - tip.offsetWidth - 20), 0)}px`;
  tip.style.top = `${Math.min(event.clientY + 14, innerHeight - tip.offsetHeight - 4)}px`;
};
chart.onpointerleave = () => (tip.hidden = true);
chart.onwheel = (event) => {
  if (!event.ctrlKey && !event.metaKey) return;
  event.preventDefault();
  zoom(Math.exp(clamp(event.deltaY, -50, 50) / 150), timeOf(event.offsetX));
};
byId("in").onclick = () => zoom(0.5);
byId("out").onclick = () => zoom(2);
byId("all").onclick = () => show(0, 1);
byId("search").oninput = search;
byId("search").onkeydown = (event) => event.key === "Enter" && nextMatch();
byId("rows").onchange = byId("colour").onchange = () => (draw(), drawLegend());
frame.onscroll = drawChart;
onresize = draw;
onbeforeprint = onafterprint = (event) => {
  state.printing = event.type === "beforeprint";
  draw();
};

if (!data.machine) byId("rows").value = "activity";
byId("colour").options[0].disabled = data.groups.length < 2;
byId("colour").options[1].disabled = !data.machine;
if (data.groups.length < 2) byId("colour").value = "critical";
byId("rows").onchange();
