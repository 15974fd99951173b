// Requests that have one right call each. The expected arguments are model-labelled.
import type { JsonObject } from 'toolcrib';

export interface Task {
  tool: { name: string; description: string; inputSchema: JsonObject };
  prompt: string;
  args: JsonObject;
}

const field = (type: string | string[], description: string) => ({ type, description });
const text = (description: string) => field('string', description);
const integer = (description: string) => field('integer', description);
const textOrNull = (description: string) => field(['string', 'null'], description);
const integerOrNull = (description: string) => field(['integer', 'null'], description);

/** The tasks of one tool, of which only the first property is required. */
function tasksOf(name: string, description: string, properties: JsonObject, calls: Record<string, JsonObject>): Task[] {
  const inputSchema = { type: 'object', properties, required: Object.keys(properties).slice(0, 1) };
  return Object.entries(calls).map(([prompt, args]) => ({ tool: { name, description, inputSchema }, prompt, args }));
}

/** Each tool has a field that may be left out, set or cleared. Its tasks come together, for the server's prompt cache. */
export const TASKS: Task[] = [
  tasksOf(
    'edit_invoice',
    'Edit an invoice.',
    { number: integer('Invoice number'), total: integer('New total'), memo: textOrNull('New memo, or null for none') },
    {
      'Make the total of invoice 310 equal 75.': { number: 310, total: 75 },
      'Invoice 44 should have a total of 900.': { number: 44, total: 900 },
      'Delete the memo on invoice 58.': { number: 58, memo: null },
      'Set the total of invoice 9 to 20 and clear its memo.': { number: 9, total: 20, memo: null },
      'Put the memo "Paid late" on invoice 71.': { number: 71, memo: 'Paid late' },
      'Set the memo of invoice 12 to null.': { number: 12, memo: null },
    },
  ),
  tasksOf(
    'update_employee',
    'Update an employee.',
    { id: text('Employee id'), manager: textOrNull('The manager'), role: text('Job title') },
    {
      'Change the role of employee E5 to "Chef".': { id: 'E5', role: 'Chef' },
      'Employee E8 has the new job title "Pilot".': { id: 'E8', role: 'Pilot' },
      'Employee E2 no longer has a manager.': { id: 'E2', manager: null },
      'Remove the manager of employee E7.': { id: 'E7', manager: null },
      'Make Rosa the manager of employee E3.': { id: 'E3', manager: 'Rosa' },
      'Give employee E4 the role "Nurse" and the manager Ivan.': { id: 'E4', manager: 'Ivan', role: 'Nurse' },
    },
  ),
  tasksOf(
    'update_card',
    'Update a payment card.',
    { card: text('Card id'), label: textOrNull('Its label'), limit: integerOrNull('Daily limit. Null lifts it.') },
    {
      'Label card C1 "Travel".': { card: 'C1', label: 'Travel' },
      'Set the daily limit of card C2 to 500.': { card: 'C2', limit: 500 },
      'Lift the daily limit of card C3.': { card: 'C3', limit: null },
      'Remove the label of card C4.': { card: 'C4', label: null },
      'Clear both the label and the limit of card C5.': { card: 'C5', label: null, limit: null },
      'Give card C6 the label "Food" and a limit of 80.': { card: 'C6', label: 'Food', limit: 80 },
    },
  ),
  tasksOf(
    'edit_post',
    'Edit a blog post.',
    { slug: text('Which post'), pinned: field('boolean', 'Shown first'), cover: textOrNull('Cover image file') },
    {
      'Pin the post "welcome".': { slug: 'welcome', pinned: true },
      'Unpin the post "news".': { slug: 'news', pinned: false },
      'Take the cover image off the post "trip".': { slug: 'trip', cover: null },
      'Clear the cover of the post "recipes".': { slug: 'recipes', cover: null },
      'Use sea.png as the cover of the post "summer".': { slug: 'summer', cover: 'sea.png' },
      'Pin the post "faq" and remove its cover.': { slug: 'faq', pinned: true, cover: null },
    },
  ),
  tasksOf(
    'update_booking',
    'Update a booking.',
    { ref: text('Booking reference'), guests: integer('Number of guests'), table: integerOrNull('Table number') },
    {
      'Booking R1 is now for 6 guests.': { ref: 'R1', guests: 6 },
      'Change the number of guests of booking R2 to 2.': { ref: 'R2', guests: 2 },
      'Remove the table from booking R3.': { ref: 'R3', table: null },
      'Set the table of booking R4 to null.': { ref: 'R4', table: null },
      'Move booking R5 to table 11.': { ref: 'R5', table: 11 },
      'Booking R6 needs table 3 for 4 guests.': { ref: 'R6', guests: 4, table: 3 },
    },
  ),
  tasksOf(
    'patch_device',
    'Change the settings of a device.',
    { serial: text('Serial number'), proxy: textOrNull('Proxy host. Null turns it off.'), volume: integer('0 to 10') },
    {
      'Set the volume of device D10 to 7.': { serial: 'D10', volume: 7 },
      'Turn device D11 down to volume 1.': { serial: 'D11', volume: 1 },
      'Turn off the proxy of device D12.': { serial: 'D12', proxy: null },
      'Clear the proxy of device D13 and set its volume to 4.': { serial: 'D13', proxy: null, volume: 4 },
      'Device D14 should use the proxy gate.lan.': { serial: 'D14', proxy: 'gate.lan' },
      'Remove the proxy from device D15.': { serial: 'D15', proxy: null },
    },
  ),
  tasksOf(
    'update_profile',
    'Update a user profile.',
    {
      user: text('User name'),
      city: text('Home city'),
      nickname: textOrNull('Nickname'),
      bio: textOrNull('Short bio'),
    },
    {
      'Set the city of user kim to Oslo.': { user: 'kim', city: 'Oslo' },
      'Give user raj the nickname "Ace".': { user: 'raj', nickname: 'Ace' },
      'Erase the bio of user lea.': { user: 'lea', bio: null },
      'Remove the nickname of user tom.': { user: 'tom', nickname: null },
      'Set the bio of user eva to "Runner".': { user: 'eva', bio: 'Runner' },
      'User max moved to Rome. Also clear his nickname.': { user: 'max', city: 'Rome', nickname: null },
    },
  ),
  tasksOf(
    'edit_coupon',
    'Edit a coupon.',
    { code: text('Coupon code'), percent: integer('Percent off'), expires: textOrNull('Last day, or null for never') },
    {
      'Make coupon SPRING 15 percent off.': { code: 'SPRING', percent: 15 },
      'Raise coupon VIP to 40 percent.': { code: 'VIP', percent: 40 },
      'Coupon GIFT should never expire.': { code: 'GIFT', expires: null },
      'Remove the expiry date of coupon NEW.': { code: 'NEW', expires: null },
      'Let coupon FALL expire on 2027-11-30.': { code: 'FALL', expires: '2027-11-30' },
      'Set coupon TEAM to 5 percent, expiring on 2027-06-01.': { code: 'TEAM', percent: 5, expires: '2027-06-01' },
    },
  ),
  tasksOf(
    'update_folder',
    'Update a folder.',
    { id: integer('Folder id'), name: text('New name'), parent_id: integerOrNull('Parent folder. Null is the top.') },
    {
      'Rename folder 21 to "Taxes".': { id: 21, name: 'Taxes' },
      'Folder 22 should be called "Photos".': { id: 22, name: 'Photos' },
      'Set the parent of folder 23 to null.': { id: 23, parent_id: null },
      'Remove the parent of folder 24.': { id: 24, parent_id: null },
      'Move folder 25 into folder 3.': { id: 25, parent_id: 3 },
      'Rename folder 26 to "Old" and clear its parent.': { id: 26, name: 'Old', parent_id: null },
    },
  ),
  tasksOf(
    'updateShipment',
    'Update a shipment.',
    { shipmentId: text('Shipment id'), trackingCode: textOrNull('Tracking code'), carrier: text('Carrier name') },
    {
      'Switch shipment S1 to the carrier DHL.': { shipmentId: 'S1', carrier: 'DHL' },
      'Shipment S2 goes with the carrier UPS.': { shipmentId: 'S2', carrier: 'UPS' },
      'Delete the tracking code of shipment S3.': { shipmentId: 'S3', trackingCode: null },
      'Clear the tracking code on shipment S4.': { shipmentId: 'S4', trackingCode: null },
      'The tracking code of shipment S5 is ZX81.': { shipmentId: 'S5', trackingCode: 'ZX81' },
      'Send shipment S6 by FedEx, with tracking code QL7.': { shipmentId: 'S6', trackingCode: 'QL7', carrier: 'FedEx' },
    },
  ),
].flat();
