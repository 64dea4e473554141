/* SPDX-License-Identifier: MIT */
/* The flame graph. */

const MAX_FRAMES = 5000;
const MIN_FRAME_SHARE = 0.001;
const MIN_LABELLED_SHARE = 0.02;
/* As in the tables, a sum is marked once this share of it is from rows with unseen frees. */
const DOUBTFUL_SHARE = 0.1;

function makeNode(name, parent, isKey) {
  const depth = parent ? parent.depth + 1 : 0;
  return {
    name, parent, isKey, depth, children: new Map(), sums: [], partial: [],
    live: 0, doubtful: 0, variance: 0, leastError: 0,
  };
}

function buildTree(paths, keys, metrics, rootName) {
  const root = makeNode(rootName, null, true);
  /* A stack ends at the call site, so that would repeat it too. */
  const stackKeys = keys.filter(key => !key.in_frames && key.name !== "callsite");

  for (const path of paths) {
    const frames = path.frames ? path.frames.split(";") : [];
    const labels = (frames.length ? stackKeys : keys).map(key => plain(path[key.name]));
    let node = root;

    [...labels, ...frames].forEach((name, level) => {
      if (!node.children.has(name)) {
        node.children.set(name, makeNode(name, node, level < labels.length));
      }
      node = node.children.get(name);
    });
    const weights = metrics.map(metric => path[metric.name]);
    for (; node; node = node.parent) {
      node.live += path.live_bytes || 0;
      node.doubtful += path.hidden_frees ? path.live_bytes : 0;
      node.variance += (path.live_bytes_error || 0) ** 2 - (path.least_error || 0) ** 2;
      node.leastError = Math.max(node.leastError, path.least_error || 0);
      for (let index = 0; index < weights.length; index++) {
        node.sums[index] = add(node.sums[index], weights[index]);
        node.partial[index] = node.partial[index] || !isKnown(weights[index]);
      }
    }
  }
  return root;
}

class FlameGraph {
  constructor(paths, keys, metrics, summary, hueOf) {
    const leading = leadingMetric(metrics, paths, summary.weight);

    this.metrics = metrics;
    /* If --limit has left rows out, the whole is in the summary alone. */
    this.whole = summary.omitted_rows > 0 ? summary : {};
    this.root = buildTree(paths, keys, metrics, summary.omitted_rows > 0 ? "the rows kept" : "all");
    this.focus = this.root;
    this.hueOf = hueOf;
    this.select = byId("flame-metric");
    this.search = byId("flame-search");

    metrics.forEach((metric, index) => {
      const option = new Option(metric.name, metric.name);
      option.disabled = !isKnown(this.root.sums[index]);
      option.hidden = metric !== leading && this.root.sums[index] === 0;
      this.select.append(option);
    });
    this.select.value = leading.name;
    this.select.addEventListener("change", () => this.draw());
    this.search.addEventListener("input", () => this.draw());
    byId("flame-reset").addEventListener("click", () => {
      this.search.value = "";
      this.zoom(this.root);
    });
    byId("flame").addEventListener("mouseleave", hideTooltip);
    this.draw();
  }

  weight(node) {
    return node.sums[this.metricIndex] || 0;
  }

  /* A sum that lacks the paths whose value is unknown is a lower bound. */
  sumText(node, index) {
    const bound = node.partial[index] && isKnown(node.sums[index]) ? "\u2265 " : "";
    const metric = this.metrics[index];

    return bound + qualified({
      [metric.name]: node.sums[index],
      hidden_frees: !bound && node.doubtful > 0 && node.doubtful >= node.live * DOUBTFUL_SHARE,
      live_bytes_error: Math.round(Math.sqrt(node.variance + node.leastError ** 2)),
    }, metric);
  }

  matches(node) {
    return this.query !== "" && node !== this.root && node.name.toLowerCase().includes(this.query);
  }

  /* Every path through the zoomed frame also goes through its callers. */
  matchesCaller() {
    let node = this.focus;
    while (node && !this.matches(node)) {
      node = node.parent;
    }
    return Boolean(node);
  }

  /* Counts a path once, however many of its frames match, and whether or not they are drawn. */
  matchedWeight(node) {
    let sum = 0;
    if (this.matches(node)) {
      return this.weight(node);
    }
    node.children.forEach(child => (sum += this.matchedWeight(child)));
    return sum;
  }

  zoom(node) {
    this.focus = node;
    hideTooltip();
    this.draw();
    byId("flame").querySelector(".focus").focus({ preventScroll: true });
  }

  /* Breadth first, so that the limit on frames cuts the deepest levels and no whole branch. */
  layOut() {
    const total = this.weight(this.focus);
    const boxes = [{ node: this.focus, left: 0, width: 1 }];

    for (const box of boxes) {
      let left = box.left;
      const children = [...box.node.children.values()]
        .filter(child => this.weight(child) / total >= MIN_FRAME_SHARE)
        .sort((a, b) => this.weight(b) - this.weight(a));
      for (const node of children) {
        if (boxes.length === MAX_FRAMES) {
          return boxes;
        }
        const width = this.weight(node) / total;
        boxes.push({ node, left, width });
        left += width;
      }
    }
    return boxes;
  }

  draw() {
    this.metricIndex = this.select.selectedIndex;
    this.query = functionIn(this.search.value.trim().toLowerCase());
    while (this.focus.parent && !this.weight(this.focus)) {
      this.focus = this.focus.parent;
    }

    const boxes = this.layOut();
    byId("flame-note").textContent = this.describe(boxes.length === MAX_FRAMES);
    byId("flame").style.setProperty("--rows", boxes[boxes.length - 1].node.depth + 1);
    for (let node = this.focus.parent; node; node = node.parent) {
      boxes.unshift({ node, left: 0, width: 1 });
    }
    byId("flame").replaceChildren(...boxes.map(box => this.frame(box)));
    this.detail(this.focus);
  }

  describe(cut) {
    const metric = this.metrics[this.metricIndex];
    const total = this.weight(this.focus);
    const parts = [];

    if (!total) {
      return `No ${metric.name} to show.`;
    }
    if (this.query) {
      const matched = this.matchesCaller() ? total : this.matchedWeight(this.focus);
      const share = percent(100 * matched / total);
      parts.push(`Matched ${metric.format(matched)}, ${share} of this view.`);
    }
    if (cut) {
      parts.push(`Only ${count(MAX_FRAMES)} frames are drawn: zoom in for the rest.`);
    }
    return parts.join(" ") ||
      `Click a frame to zoom. Frames under ${percent(100 * MIN_FRAME_SHARE)} are not drawn.`;
  }

  frame({ node, left, width }) {
    const label = element("bdi", "", node.name);
    const frame = element("button", "frame", label);
    let top = node;

    while (top.depth > 1) {
      top = top.parent;
    }
    if (node === this.root) {
      label.append(`: ${this.sumText(node, this.metricIndex)}`);
    } else {
      frame.style.setProperty("--hue", this.hueOf(top.name));
    }
    frame.classList.toggle("root", node === this.root);
    frame.classList.toggle("key", node.isKey);
    frame.classList.toggle("focus", node === this.focus);
    frame.classList.toggle("ancestor", node.depth < this.focus.depth);
    frame.classList.toggle("match", this.matches(node));
    frame.classList.toggle("narrow", width < MIN_LABELLED_SHARE);
    frame.tabIndex = width < MIN_LABELLED_SHARE ? -1 : 0;
    frame.style.setProperty("--depth", node.depth);
    frame.style.left = `${100 * left}%`;
    frame.style.width = `${100 * width}%`;
    frame.addEventListener("click", () => this.zoom(node));
    frame.addEventListener("focus", () => this.detail(node));
    frame.addEventListener("mousemove", event => showTooltip(event, node.name, this.figures(node)));
    return frame;
  }

  /* For those without a mouse: the frame that was last touched, or reached by the keyboard. */
  detail(node) {
    byId("flame-detail").replaceChildren(
      element("b", "", node.name), ` ${this.sumText(node, this.metricIndex)}, ${this.share(node)}`);
  }

  share(node) {
    const total = this.whole[this.metrics[this.metricIndex].name] || this.weight(this.root);
    return percent(total ? 100 * this.weight(node) / total : null);
  }

  figures(node) {
    const entries = this.metrics
      .map((metric, index) => entry("div", metric.name, this.sumText(node, index)))
      .filter((_, index) => !this.select.options[index].hidden);

    return [...entries, entry("div", `share of all ${this.select.value}`, this.share(node))];
  }
}
