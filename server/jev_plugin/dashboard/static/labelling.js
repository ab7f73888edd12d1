export function startLabelling() {}
