// Draws the report. What users and hooks wrote reaches the page only as text nodes.
"use strict";

const report = JSON.parse(document.getElementById("report").textContent);
const byId = (id) => document.getElementById(id);
const outcomes = Object.keys(report.outcomes);
const notable = outcomes.slice(0, -1);
const [DAY, MAX_COLUMNS, MAX_BARS, MAX_ROWS] = [864e5, 120, 8, 300];

const number = (count) => count.toLocaleString("en-US");
const sum = (counts, keys) => keys.reduce((total, key) => total + (counts[key] ?? 0), 0);
const nameOf = (key) => ({ failed: "hook failed", refused: "server refused" })[key] ?? key.replace("_", " ");

function element(tag, className, ...children) {
  const made = Object.assign(document.createElement(tag), { className });
  made.append(...children);
  return made;
}

const label = (outcome, prefix = "") => element("span", `label ${outcome}`, prefix + nameOf(outcome));

function share(count) {
  const percent = (100 * count) / Math.max(report.jobs, 1);
  return count > 0 && percent < 0.1 ? "under 0.1%" : `${percent.toFixed(1)}%`;
}

/** A bar with one part for each outcome. */
function stack(counts, keys, caption) {
  const present = keys.filter((key) => counts[key] > 0);
  const bar = element("div", "stack");
  for (const key of present) bar.appendChild(element("span", key)).style.flex = counts[key];
  bar.title = [caption, ...present.map((key) => `${number(counts[key])} ${nameOf(key)}`)].join("\n");
  return bar;
}

/** A button that filters the sample jobs. */
function chooser(className, text, outcome, ...children) {
  const button = element("button", className, ...children);
  button.addEventListener("click", () => {
    byId("filter").value = text;
    byId("outcome").value = outcome;
    drawJobs();
    byId("sample").scrollIntoView({ behavior: "smooth" });
  });
  return button;
}

function drawSummary() {
  const touched = `${number(sum(report.outcomes, notable))} of ${number(report.jobs)} jobs`;
  byId("headline").textContent = `${touched} would be ${report.against ? "treated differently" : "affected"}`;
  const files = report.files.length === 1 ? report.files[0] : `${number(report.files.length)} accounting logs`;
  const against = report.against ? ` against ${report.against}` : "";
  byId("about").textContent = `Site ${report.site}${against}, replayed on ${files} in ${report.seconds.toFixed(1)} s`;
  for (const [key, count] of Object.entries(report.outcomes)) {
    const title = label(key, key === "warned" ? "only " : "");
    const parts = [title, element("strong", "", number(count)), element("span", "muted", share(count))];
    const card = byId("outcomes").appendChild(chooser("card", "", key, ...parts));
    card.disabled = count === 0 || !notable.includes(key);
    if (report.by_message.some((message) => message.outcome === key)) byId("outcome").append(new Option(nameOf(key), key));
  }
}

function drawTimeline() {
  const days = report.by_day;
  byId("timeline").parentElement.hidden = days.length < 2;
  if (days.length < 2) return;
  const first = Date.parse(days[0].name);
  const offset = (day) => (Date.parse(day.name) - first) / DAY;
  const span = offset(days.at(-1)) + 1;
  const width = Math.ceil(span / MAX_COLUMNS);
  const columns = Array.from({ length: Math.ceil(span / width) }, () => ({}));
  for (const day of days) {
    const column = columns[Math.floor(offset(day) / width)] ?? {};
    for (const key of outcomes) column[key] = (column[key] ?? 0) + day[key];
  }
  const most = Math.max(...columns.map((column) => sum(column, outcomes)));
  columns.forEach((column, position) => {
    const date = new Date(first + position * width * DAY).toISOString().slice(0, 10);
    byId("timeline").appendChild(stack(column, outcomes, date)).style.height = `${(100 * sum(column, outcomes)) / most}%`;
  });
  byId("timeline-title").textContent = `Jobs submitted in each ${width === 1 ? "day" : `${width} days`}`;
  const axis = [days[0].name, `the tallest bar is ${number(most)} jobs`, days.at(-1).name];
  byId("axis").append(...axis.map((text) => element("span", "", text)));
}

function drawBars(id) {
  const groups = report[id].filter((group) => sum(group, notable) > 0);
  for (const group of groups.slice(0, MAX_BARS)) {
    const bar = stack(group, notable, group.name);
    bar.style.width = `${(100 * sum(group, notable)) / sum(groups[0], notable)}%`;
    byId(id).append(chooser("", group.name, "", group.name), bar, element("span", "number", number(sum(group, notable))));
  }
  if (groups.length === 0) byId(id).append(element("span", "muted", "None"));
  if (groups.length > MAX_BARS) byId(id).append(element("span", "muted", `and ${number(groups.length - MAX_BARS)} more`));
}

function drawMessages() {
  for (const { jobs, outcome, hook, message } of report.by_message.slice(0, MAX_ROWS)) {
    const text = element("td", "wide", chooser("", message, outcome, message || "(no message)"));
    const cells = [element("td", "number", number(jobs)), element("td", "", label(outcome)), element("td", "", hook), text];
    byId("messages").append(element("tr", "", ...cells));
  }
  const rest = report.by_message.length - MAX_ROWS;
  if (rest > 0) byId("messages").closest(".card").append(element("div", "muted", `and ${number(rest)} more`));
}

const jobs = report.samples.map((job) => {
  const tell = (findings) => findings.map(({ hook, message }) => `${hook}: ${message}`);
  const said = tell(job.findings.filter(({ outcome }) => outcome !== "changed" && outcome !== "other_result"));
  const edits = job.changes.map(({ what, before, after }) => `${what}: ${before ?? "(unset)"} → ${after ?? "(unset)"}`);
  const text = [job.id, job.user, job.queue, job.request, ...tell(job.findings), ...edits].join("\n").toLowerCase();
  return { ...job, said, edits, text };
});

function jobRow(job) {
  const lines = (className, texts) => texts.map((text) => element("div", className, text));
  return element("tr", "",
    ...[job.id, job.user, job.queue, label(job.outcome)].map((content) => element("td", "", content)),
    element("td", "request code", ...job.request.split(/ (?=-)/).flatMap((option) => [element("span", "", option), " "])),
    element("td", "wide", ...lines("", job.said), ...lines("code muted", job.edits)));
}

function drawJobs() {
  const words = byId("filter").value.toLowerCase().split(/\s+/);
  const outcome = byId("outcome").value;
  const fits = (job) => !outcome || job.findings.some((finding) => finding.outcome === outcome);
  const found = jobs.filter((job) => fits(job) && words.every((word) => job.text.includes(word)));
  byId("jobs").replaceChildren(...found.slice(0, MAX_ROWS).map(jobRow));
  const cut = found.length > MAX_ROWS ? `; the first ${MAX_ROWS} are shown` : "";
  byId("shown").textContent = `${number(found.length)} of ${number(jobs.length)} samples${cut}`;
}

function drawList(title, lines) {
  const list = element("ul", "", ...lines.map((line) => element("li", "", line)));
  if (lines.length > 0) byId("notes").append(element("section", "card", element("h2", "", title), list));
}

drawSummary();
drawTimeline();
["by_hook", "by_user", "by_queue"].forEach(drawBars);
drawMessages();
drawJobs();
drawList("Lines not used", report.skipped.reasons.map((r) => `${number(r.count)}: ${r.reason} (${r.lines.join(", ")})`));
drawList("Notes", report.notes);
drawList("What a log cannot tell", report.limits);
byId("filter").addEventListener("input", drawJobs);
byId("outcome").addEventListener("change", drawJobs);
