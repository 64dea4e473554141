/* SPDX-License-Identifier: MIT */
/* Live or held bytes over time, with the OOM kills. */

/* A round step that divides `range` into at most `parts`. */
function tickStep(range, parts) {
  const power = 10 ** Math.floor(Math.log10(range / parts));
  return [1, 2, 5, 10].find(factor => factor * power * parts >= range) * power;
}

function byteTickStep(range, parts) {
  const unit = 1024 ** Math.floor(Math.log2(range) / 10);
  return Math.max(1, tickStep(range / unit, parts) * unit);
}

/*
 * It fills the section with the id `${id}-section`. Each of the `lines` has a name, a series,
 * a text for the legend, and perhaps an `error` of its last value.
 */
class Timeline {
  constructor(id, lines, { start, duration, omitted }, kills, hueOf) {
    this.svg = byId(id);
    this.start = start || 0;
    this.duration = duration;
    this.kills = kills;
    this.lines = lines.map(line => ({ ...line, hue: hueOf(line.name) }));
    this.steps = Math.max(0, ...this.lines.map(line => line.series.length));
    if (!this.steps || !(duration > 0)) {
      byId(`${id}-body`).hidden = true;
      byId(`${id}-note`).textContent = "This capture gives no live bytes over time.";
      return;
    }
    this.svg.nextElementSibling.replaceChildren(...this.lines.map(line => this.legendEntry(line)));
    byId(`${id}-note`).textContent =
      omitted > 0 ? `${lines.length} of ${count(lines.length + omitted)}: the highest.` : "";
    this.listen();
    new ResizeObserver(() => this.draw()).observe(byId(`${id}-body`));
    this.draw();
  }

  listen() {
    const leave = () => {
      this.cursor.remove();
      hideTooltip();
    };

    this.index = this.steps - 1;
    this.svg.addEventListener("mousemove", event => this.point(event));
    this.svg.addEventListener("click", event => this.point(event));
    this.svg.addEventListener("mouseleave", leave);
    this.svg.addEventListener("blur", leave);
    this.svg.addEventListener("keydown", event => {
      const step = new Map([["ArrowLeft", -1], ["ArrowRight", 1]]).get(event.key);
      const { left, top } = this.svg.getBoundingClientRect();

      if (step) {
        this.show(this.index + step,
          { clientX: left + this.x(this.timeOf(this.index)), clientY: top });
      }
    });
  }

  legendEntry(line) {
    const item = entry("li", line.name, line.legend, line.hue);
    const single = on => this.lines.forEach(
      other => other.path.classList.toggle("faded", on && other !== line));

    item.title = line.name;
    item.addEventListener("mouseenter", () => single(true));
    item.addEventListener("mouseleave", () => single(false));
    return item;
  }

  x(time) {
    const { left, right } = this.box;
    return left + (right - left) * (time - this.start) / this.duration;
  }

  y(value) {
    return this.box.bottom - (this.box.bottom - this.box.top) * value / this.ceiling;
  }

  /* A value is taken at the end of its step. */
  timeOf(index) {
    return this.start + this.duration * (index + 1) / this.steps;
  }

  draw() {
    const { width, height } = this.svg.getBoundingClientRect();
    const peak = Math.max(1, ...this.lines.map(({ series, last }) =>
      Math.max(...series, last || 0)));
    const step = byteTickStep(peak, 5);

    this.box = { left: 76, right: width - 24, top: 10, bottom: height - 24 };
    this.ceiling = Math.ceil(peak / step) * step;
    this.cursor = shape("line", { class: "cursor", y1: this.box.top, y2: this.box.bottom });
    this.svg.replaceChildren();
    this.drawAxes(step, tickStep(this.duration, Math.max(2, width / 90)));
    for (const line of this.lines) {
      line.path = shape("path", { d: this.outline(line.series) });
      line.path.style.setProperty("--hue", line.hue);
      this.svg.append(line.path);
      this.drawError(line);
    }
    this.kills.filter(({ time }) => time >= this.start)
      .forEach(({ time }) => this.drawKill(Math.min(time, this.start + this.duration)));
  }

  /* The scale follows the data, so a long bar ends at the top. */
  drawError({ last, error, hue }) {
    if (error > 0) {
      const [low, high] = [Math.max(0, last - error), Math.min(this.ceiling, last + error)]
        .map(value => this.y(value));
      const bar = shape("path",
        { class: "error", d: `M${this.box.right - 4},${low}h8h-4V${high}h-4h8` });

      bar.style.setProperty("--hue", hue);
      this.svg.append(bar);
    }
  }

  drawKill(time) {
    const { top, bottom } = this.box;
    const x = this.x(time);

    this.svg.append(
      shape("line", { class: "kill", x1: x, x2: x, y1: top, y2: bottom }),
      shape("text", { class: "kill", x: x - 4, y: top + 10, "text-anchor": "end" }, "OOM"));
  }

  drawAxes(byteStep, timeStep) {
    const { left, right, bottom } = this.box;

    for (let tick = 0; tick <= Math.round(this.ceiling / byteStep); tick++) {
      const y = this.y(tick * byteStep);
      this.svg.append(
        shape("line", { x1: left, x2: right, y1: y, y2: y }),
        shape("text", { x: left - 8, y: y + 4, "text-anchor": "end" }, bytes(tick * byteStep)));
    }
    const first = Math.ceil(this.start / timeStep);
    for (let tick = first; tick * timeStep <= this.start + this.duration; tick++) {
      const x = this.x(tick * timeStep);
      this.svg.append(
        shape("line", { x1: x, x2: x, y1: bottom, y2: bottom + 5 }),
        shape("text", { x, y: bottom + 19, "text-anchor": "middle" }, seconds(tick * timeStep)));
    }
  }

  /* An unknown value leaves a gap, and "h0" makes a value between two gaps show as a dot. */
  outline(series) {
    return series.map((value, index) => {
      const verb = isKnown(series[index - 1]) ? "L" : "M";
      return isKnown(value) ? `${verb}${this.x(this.timeOf(index))},${this.y(value)}h0` : "";
    }).join("");
  }

  point(event) {
    const { left, right } = this.box;
    const share = (event.clientX - this.svg.getBoundingClientRect().left - left) / (right - left);

    this.show(Math.round(share * this.steps) - 1, event);
  }

  show(index, place) {
    this.index = Math.min(this.steps - 1, Math.max(0, index));

    const time = this.timeOf(this.index);
    const values = this.lines.map(line => ({ ...line, value: line.series[this.index] }));
    this.cursor.setAttribute("transform", `translate(${this.x(time)})`);
    this.svg.append(this.cursor);
    showTooltip(place, seconds(time), values.sort((a, b) => b.value - a.value)
      .map(({ name, value, hue }) => entry("div", name, bytes(value), hue)));
  }
}
