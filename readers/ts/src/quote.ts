const MAX_QUOTED = 200;

/** Escapes what a terminal would act on or hide, in the notation of JSON. */
export function escapeControls(text: string): string {
  return text.replace(/[\p{Cc}\p{Cf}\p{Zl}\p{Zp}]/gu, (character) =>
    character
      .split("")
      .map((unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`)
      .join(""),
  );
}

/** Makes text from a file or a server fit for a message. */
export function quote(text: string): string {
  return escapeControls(JSON.stringify(text.length > MAX_QUOTED ? `${text.slice(0, MAX_QUOTED)}...` : text));
}
