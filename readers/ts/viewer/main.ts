// The page and the worker that validates run the same script, so the file holds the reader only once.
import { startPage } from "./page.js";
import { serveValidation } from "./worker.js";

if (typeof document === "undefined") serveValidation();
else startPage();
