// The token is kept in localStorage, which unlike a cookie is not shared with other ports of this machine.

export async function redeemLaunchCode() {
  const code = location.hash.match(/^#code=(.+)/)?.[1];
  if (!code) return;
  history.replaceState(null, "", "#/");
  const { token } = await (await fetch("session", { method: "POST", body: code })).json();
  if (token) localStorage.setItem("token", token);
}

export async function api(report, terms = {}) {
  const request = { method: "POST", headers: { "x-jev-token": localStorage.getItem("token") ?? "" }, body: JSON.stringify(terms) };
  const response = await fetch(`api/${report}`, request).catch(() => {
    throw new Error("The dashboard has stopped. Run `jev ui` to start it again.");
  });
  const body = await response.json();
  if (!response.ok) throw new Error(body.error.message);
  return body;
}
