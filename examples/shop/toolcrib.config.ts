import { createToolbox, defineTool, ToolError } from 'toolcrib';
import { contacts, orders, weather } from './data.ts';

const getOrder = defineTool({
  name: 'get_order',
  description: 'Return the status, destination and arrival date of one order. Use this when asked where an order is.',
  effect: 'read',
  inputSchema: {
    type: 'object',
    properties: { orderId: { type: 'string', description: 'An order id such as A-1042.' } },
    required: ['orderId'],
  },
  run({ orderId }) {
    const order = orders.find(({ id }) => id === orderId);
    if (!order) throw new ToolError(`There is no order ${orderId}. Ask the user to check the id.`);
    return order;
  },
});

const getWeather = defineTool({
  name: 'get_weather',
  description: "Return today's sky and temperature in one city. Use this when asked about the weather there now.",
  effect: 'read',
  inputSchema: {
    type: 'object',
    properties: { city: { type: 'string', description: 'The English name of a city, such as Lisbon.' } },
    required: ['city'],
  },
  run({ city }) {
    const report = weather.find((report) => report.city.toLowerCase() === city.toLowerCase());
    if (!report) throw new ToolError(`No report for ${city}. There are: ${weather.map((one) => one.city).join(', ')}.`);
    return report;
  },
});

const searchContacts = defineTool({
  name: 'search_contacts',
  description: 'Return the contacts whose name or company matches. Use this when asked to find a person or a firm.',
  effect: 'read',
  inputSchema: {
    type: 'object',
    properties: {
      query: { type: 'string', description: 'Part of a name or of a company name.' },
      status: { type: 'string', enum: ['active', 'inactive', 'lead'], description: 'Only contacts with this status.' },
      sort_by: { type: 'string', enum: ['name', 'last_contact'], default: 'name', description: 'Ascending order.' },
      limit: { type: 'integer', minimum: 1, maximum: 50, default: 10, description: 'How many to return.' },
      tags: { type: 'array', items: { type: 'string' }, description: 'Only contacts that have all of these tags.' },
    },
    required: ['query'],
  },
  // A schema's default is told to the model, never filled in.
  run: ({ query, status, sort_by = 'name', limit = 10, tags = [] }) =>
    contacts
      .filter(({ name, company }) => `${name} ${company}`.toLowerCase().includes(query.toLowerCase()))
      .filter((contact) => (!status || contact.status === status) && tags.every((tag) => contact.tags.includes(tag)))
      .sort((a, b) => a[sort_by].localeCompare(b[sort_by]))
      .slice(0, limit),
});

export default createToolbox({ tools: [getOrder, getWeather, searchContacts] });
