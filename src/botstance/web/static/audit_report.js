// The client's report inside the page. A shadow tree keeps the page's styles and ids off it.

import { element } from "./dom.js";
import { base64 } from "./link.js";

const LARGEST_LOGO = 2_000_000;
const LOGO_TYPES = ["image/png", "image/jpeg", "image/svg+xml"];

/** An image as a data: URL. It rejects with a message fit to show. */
export async function readLogo(file) {
  if (file.size > LARGEST_LOGO) throw new Error("The logo is over 2 MB. Save it about 600 pixels wide.");
  try {
    if (!LOGO_TYPES.includes(file.type)) throw new TypeError();
    const src = `data:${file.type};base64,${base64(new Uint8Array(await file.arrayBuffer()))}`;
    await element("img", { src }).decode();
    return src;
  } catch {
    throw new Error("The logo is not a whole PNG, JPEG or SVG image.");
  }
}

/** Heads a report with an agency's name and logo, which so never leave the browser. */
export function brandReport(root, { agency, logo }) {
  root.querySelectorAll(".cover :is(.logo, .by)").forEach((each) => each.remove());
  if (agency) root.querySelector(".cover .subtitle").append(element("span", { className: "by" }, `. Prepared by ${agency}`));
  if (logo) root.querySelector(".cover").prepend(element("img", { className: "logo", src: logo, alt: agency || "Logo" }));
}

/** The page to download. */
export function brandedPage(html, brand) {
  const page = new DOMParser().parseFromString(html, "text/html");
  brandReport(page, brand);
  return `<!doctype html>\n${page.documentElement.outerHTML}\n`;
}

/** Shows a report's page, in which the server has escaped all text, and resolves to its name. */
export async function embedReport(host, html) {
  const page = new DOMParser().parseFromString(html, "text/html");
  const root = host.shadowRoot ?? attach(host);
  // This page has its own main heading, and its visitor has no use for the rules' ids.
  page.querySelector("h1").ariaLevel = "2";
  for (const reference of page.querySelectorAll(".reference")) reference.remove();
  const style = element("link", { rel: "stylesheet", href: "/static/style.css" });
  root.replaceChildren(style, ...page.querySelector("main").children);
  await new Promise((resolve) => (style.onload = style.onerror = resolve));
  return page.title;
}

/** A browser does not look in a shadow tree for a link's target. */
function attach(host) {
  const root = host.attachShadow({ mode: "open" });
  root.addEventListener("click", (event) => {
    const link = event.target.closest('a[href^="#"]');
    if (!link) return;
    event.preventDefault();
    const part = root.getElementById(link.hash.slice(1));
    part.closest("details")?.setAttribute("open", "");
    part.tabIndex = -1;
    part.focus({ preventScroll: true });
    part.scrollIntoView();
  });
  return root;
}
