/* SPDX-License-Identifier: MIT */
/* What all parts of the page are built from. */

const HUES = [215, 25, 150, 275, 355, 185, 48, 95, 320, 245];

function byId(id) {
  return document.getElementById(id);
}

function element(tag, className, ...children) {
  const node = document.createElement(tag);
  if (className) {
    node.className = className;
  }
  node.append(...children);
  return node;
}

function shape(tag, attributes, text = "") {
  const node = document.createElementNS("http://www.w3.org/2000/svg", tag);
  Object.entries(attributes).forEach(([name, value]) => node.setAttribute(name, value));
  node.textContent = text;
  return node;
}

function entry(tag, name, value, hue) {
  const node = element(tag, "entry", element("span", "name", element("bdi", "", name)),
    element("span", "", value));
  if (isKnown(hue)) {
    node.prepend(element("span", "swatch"));
    node.style.setProperty("--hue", hue);
  }
  return node;
}

function showTooltip(event, title, entries) {
  const tooltip = byId("tooltip");
  const view = document.documentElement;
  const gap = 14;
  const place = (at, size, limit) =>
    `${Math.max(0, at + gap + size > limit ? at - gap - size : at + gap)}px`;

  tooltip.replaceChildren(element("b", "", title), ...entries);
  tooltip.hidden = false;
  tooltip.style.left = "0";
  tooltip.style.left = place(event.clientX, tooltip.offsetWidth, view.clientWidth);
  tooltip.style.top = place(event.clientY, tooltip.offsetHeight, view.clientHeight);
}

function hideTooltip() {
  byId("tooltip").hidden = true;
}

/* A finger never leaves an element as a mouse does. */
function hideTooltipOnTouch() {
  document.addEventListener("touchstart", hideTooltip, { passive: true });
  document.addEventListener("scroll", hideTooltip, { passive: true });
}

/* Gives a name the same hue in every chart. */
function makePalette() {
  const hues = new Map();
  return name => {
    if (!hues.has(name)) {
      hues.set(name, HUES[hues.size % HUES.length]);
    }
    return hues.get(name);
  };
}

/* A kernel's log writes a frame as "? function+0x2b/0x1f0 [module]". */
function functionIn(typed) {
  return typed.replace(/^\?\s+|\+0x.*$|\(\)$/g, "");
}
