"use strict";
// The report's calculators. All that comes from a study is data, and reaches the page only as text.
// A missing value is NaN, whatever its type. A flag is 1 or 0, and a duration is in seconds.

const DAY = 86400;
const OTHER = Symbol("a level that is not listed");
const missing = Number.isNaN;
const sum = (numbers) => numbers.reduce((total, x) => total + x, 0);

class NoRisk extends Error {}

// The plan's functions of values

const compared = (x) => (typeof x === "number" ? Number(x.toPrecision(12)) : x);

const comparison = (holds) => ([left, ...others]) => {
  if (missing(left)) return NaN;
  if (others.some((right) => !missing(right) && holds(compared(left), compared(right)))) return 1;
  return others.some(missing) ? NaN : 0;
};

const connective = (decisive) => (flags) =>
  flags.includes(decisive) ? decisive : flags.some(missing) ? NaN : 1 - decisive;

function firstCase(parts) {
  for (let n = 0; n + 1 < parts.length; n += 2) {
    if (parts[n] !== 0) return missing(parts[n]) ? NaN : parts[n + 1];
  }
  return parts[parts.length - 1];
}

// As C's %.15g, by which a number is a level.
function spell(number) {
  const x = Number(number.toPrecision(15));
  const plain = x === 0 || (Math.abs(x) >= 1e-4 && Math.abs(x) < 1e15);
  return plain ? String(x) : x.toExponential().replace(/(e[+-])(\d)$/, (_, sign, digit) => `${sign}0${digit}`);
}

function factor([x], { of }) {
  if (missing(x) || of === "text") return x;
  return of === "flag" ? String(x === 1) : spell(of === "duration" ? x / DAY : x);
}

const FUNCTIONS = {
  add: ([a, b]) => a + b,
  subtract: ([a, b]) => a - b,
  multiply: ([a, b]) => a * b,
  divide: ([a, b]) => a / b,
  power: ([a, b]) => (a === 1 ? 1 : a ** b),
  negate: ([x]) => -x,
  lt: comparison((a, b) => a < b),
  le: comparison((a, b) => a <= b),
  eq: comparison((a, b) => a === b),
  ne: comparison((a, b) => a !== b),
  in: comparison((a, b) => a === b),
  and: connective(0),
  or: connective(1),
  not: ([x]) => 1 - x,
  missing: ([x]) => Number(missing(x)),
  coalesce: (choices) => choices.find((x) => !missing(x)) ?? NaN,
  if_else: firstCase,
  case: firstCase,
  pmin: (numbers) => Math.min(...numbers),
  pmax: (numbers) => Math.max(...numbers),
  abs: ([x]) => Math.abs(x),
  log: ([x]) => Math.log(x),
  exp: ([x]) => Math.exp(x),
  sqrt: ([x]) => Math.sqrt(x),
  sin: ([x]) => Math.sin(x),
  cos: ([x]) => Math.cos(x),
  floor: ([x]) => Math.floor(x),
  cut: ([x, ...edges], { bands }) =>
    missing(x) ? NaN : bands[edges.filter((edge) => compared(x) >= compared(edge)).length],
  factor,
};

function valuesOf(entries, answers) {
  const values = [];
  for (const entry of entries) {
    if ("field" in entry) values.push(answers[entry.field]);
    else if ("constant" in entry) values.push(entry.constant ?? NaN);
    else values.push(FUNCTIONS[entry.function](entry.arguments.map((place) => values[place]), entry));
  }
  return values;
}

// A model's columns. `row` has the `values`, and gathers the names of those that were `filled`.

function fill(variable, row) {
  if (variable.fill == null) throw new NoRisk(`The model needs a value for ${variable.name}.`);
  row.filled.add(variable.name);
  return variable.fill;
}

function levelOf(variable, row) {
  const level = row.values[variable.value];
  if (missing(level)) return fill(variable, row);
  const place = variable.levels.includes(level) ? variable.levels.indexOf(level) : variable.other;
  if (place == null) throw new NoRisk(`The model was not fitted to this value of ${variable.name}.`);
  return place;
}

function spline(x, knots) {
  const cube = (knot) => Math.max(x - knot, 0) ** 3;
  const [before, last] = knots.slice(-2);
  const curve = (knot) => cube(knot) + (cube(last) * (before - knot) - cube(before) * (last - knot)) / (last - before);
  return [x, ...knots.slice(0, -2).map((knot) => curve(knot) / (last - knots[0]) ** 2)];
}

function columnsOf(variable, row) {
  if (variable.levels) {
    const level = levelOf(variable, row);
    return Array.from({ length: variable.size }, (_, place) => Number(place === level));
  }
  const x = missing(row.values[variable.value]) ? fill(variable, row) : row.values[variable.value];
  if (!Number.isFinite(x)) throw new NoRisk(`These values make ${variable.name} infinite.`);
  if (variable.knots.length) return spline(x, variable.knots);
  return [variable.scale ? (x - variable.scale[0]) / variable.scale[1] : x];
}

function predictor({ intercept, terms }, row) {
  const crossed = (products, variable) => {
    const columns = columnsOf(variable, row);
    return products.flatMap((product) => columns.map((x) => product * x));
  };
  const share = ({ variables, weights }) => sum(variables.reduce(crossed, [1]).map((x, n) => x * weights[n]));
  const total = intercept + sum(terms.map(share));
  if (!Number.isFinite(total)) throw new NoRisk("These values are too large to compute with.");
  return total;
}

// Risks, one for each horizon

const inside = (risk) => Math.min(Math.max(risk, 1e-15), 1 - 1e-15);
const expit = (x) => 1 / (1 + Math.exp(-x));
const logit = (risk) => Math.log(inside(risk)) - Math.log1p(-inside(risk));
const fromLogHazard = (x) => -Math.expm1(-Math.exp(x));
const toLogHazard = (risk) => Math.log(-Math.log1p(-inside(risk)));

function incidence(baselines, scores, horizon) {
  const hazardsOf = ({ times, log_hazards }, cause) =>
    new Map(times.map((time, n) => [time, Math.exp(Math.min(log_hazards[n] + scores[cause], 700))]));
  const [own, rival] = baselines.map(hazardsOf);
  const times = [...new Set([...own.keys(), ...rival.keys()])].filter((time) => time <= horizon);
  let [risk, free] = [0, 1];
  for (const time of times.sort((a, b) => a - b)) {
    const hazard = own.get(time) ?? 0;
    const either = hazard + (rival.get(time) ?? 0);
    risk += (free * hazard) / Math.max(either, 1);
    free *= Math.max(1 - either, 0);
  }
  return Math.min(risk, 1);
}

function regression({ causes, strata }, row) {
  const scores = causes.map((cause) => predictor(cause, row));
  if (!causes[0].baselines) return [expit(scores[0])];
  const stratum = strata.map((variable) => levelOf(variable, row)).join();
  const baselines = causes.map((cause) => cause.baselines.find(({ levels }) => levels.join() === stratum));
  if (!baselines[0]) throw new NoRisk("The model was not fitted to this combination of strata.");
  return baselines[0].horizons.map((horizon) => {
    if (!horizon) return NaN;
    if (causes.length > 1) return incidence(baselines, scores, horizon.time);
    return fromLogHazard(scores[0] + (horizon.log_hazard ?? -Infinity));
  });
}

function interpolated({ x, y }, at) {
  if (missing(at)) return NaN;
  const next = x.findIndex((edge) => edge > at);
  if (next <= 0) return y[next === 0 ? 0 : y.length - 1];
  return y[next - 1] + ((y[next] - y[next - 1]) * (at - x[next - 1])) / (x[next] - x[next - 1]);
}

function calibrated({ maps, rising, inner }, row) {
  const mapped = (map, x) => ("slope" in map ? expit(map.intercept + map.slope * x) : interpolated(map, x));
  const risks = risksOf(inner, row).map((risk, n) => mapped(maps[n], logit(risk)));
  let highest = 0; // a risk cannot fall as its horizon grows
  for (const n of rising) risks[n] = highest = Math.max(highest, risks[n]);
  return risks;
}

function pooled({ fits, timed }, row) {
  const [link, unlink] = timed ? [toLogHazard, fromLogHazard] : [logit, expit];
  const each = fits.map((fit) => risksOf(fit, row));
  return each[0].map((_, n) => unlink(sum(each.map((risks) => link(risks[n]))) / each.length));
}

const grouped = ({ by, fits }, row) => risksOf(fits[levelOf(by, row)], row);

function risksOf(model, row) {
  return { regression, calibrated, pooled, grouped }[model.kind](model, row);
}

// The form

function element(parent, tag, text = "") {
  const made = parent.appendChild(document.createElement(tag));
  made.textContent = text;
  return made;
}

// Each of the two kinds of control returns the function that reads it.
function choice(label, field) {
  const levels = [...field.levels.map((level) => [level, level]), ...(field.others ? [["Any other", OTHER]] : [])];
  const options = [["", NaN], ...(field.type === "flag" ? [["No", 0], ["Yes", 1]] : levels)];
  const select = element(label, "select");
  for (const [text] of options) element(select, "option", text);
  select.selectedIndex = field.zero ? 1 : 0;
  return () => options[select.selectedIndex][1];
}

function quantity(label, field) {
  const input = Object.assign(element(label, "input"), { type: "number", step: "any", value: field.zero ? "0" : "" });
  if (field.levels.length) element(label, "small", `Levels: ${field.levels.join(", ")}`);
  return () => {
    if (input.validity.badInput) throw new NoRisk(`${field.label} is not a number.`);
    return input.valueAsNumber * (field.type === "duration" ? DAY : 1);
  };
}

function ask(parent, fields) {
  const readers = new Map();
  for (const field of [...fields].sort((a, b) => a.order - b.order)) {
    const label = element(parent, "label");
    element(label, "span", field.type === "duration" ? `${field.label} (days)` : field.label);
    readers.set(field, (["flag", "text"].includes(field.type) ? choice : quantity)(label, field));
  }
  return () => fields.map((field) => readers.get(field)());
}

function answer(data, answers) {
  if (answers.every(missing)) throw new NoRisk("Enter a patient's values.");
  const row = { values: valuesOf(data.values, answers), filled: new Set() };
  const risks = risksOf(data.model, row);
  const blank = data.fields.filter((_, n) => missing(answers[n])).map((field) => field.label);
  const remarks = [
    blank.length && `Left blank, and so taken as missing: ${blank.join("; ")}.`,
    row.filled.size && `The model's rule for missing values was applied to ${[...row.filled].join(", ")}.`,
    risks.some(missing) && "There is no risk at a horizon to which no such patient was followed.",
  ];
  return { risks, remark: remarks.filter(Boolean).join(" ") };
}

function percent(risk) {
  if (missing(risk)) return "–";
  if (risk > 0.999) return "over 99.9%";
  return risk < 0.0001 ? "under 0.01%" : `${(100 * risk).toFixed(risk < 0.01 ? 2 : 1)}%`;
}

function start(box) {
  const data = JSON.parse(box.dataset.calculator);
  const read = ask(box.querySelector(".fields"), data.fields);
  const outputs = data.risks.map((title) => {
    const tile = element(box.querySelector(".tiles"), "div");
    element(tile, "span", title);
    return element(element(tile, "b"), "data");
  });
  const show = ({ risks, remark }) => {
    outputs.forEach((output, n) => Object.assign(output, { value: risks[n], textContent: percent(risks[n]) }));
    box.querySelector(".remark").textContent = remark;
  };
  const update = () => {
    try {
      show(answer(data, read()));
    } catch (error) {
      show({ risks: outputs.map(() => NaN), remark: error.message });
      if (!(error instanceof NoRisk)) throw error;
    }
  };
  box.addEventListener("input", update);
  update();
  box.querySelector(".live").hidden = false;
  box.classList.add("started");
}

document.querySelectorAll(".calculator").forEach(start);
