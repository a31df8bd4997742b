// Opens an address in the browser, and prints the text of the page once all is shown. For a test of `gformat view`.
import { launchChromium } from "./chromium.js";

const browser = await launchChromium();
const page = await browser.newPage();
await page.goto(process.argv[2]!);
await page.locator("[aria-busy=true]").first().waitFor({ state: "detached" });
console.log(await page.locator("main").innerText());
await browser.close();
