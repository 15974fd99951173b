system: You are the assistant of a small shop. Call a tool only when you need one.

# What the tools are called in vague.yaml.
aliases:
  get_order: { tool: process, args: { orderId: id } }
  get_weather: { tool: get_data, args: { city: q } }
  search_contacts: { tool: utility, args: { query: q } }

cases:
  - prompt: Where is order A-1042?
    tool: get_order
    args: { orderId: A-1042 }
  - prompt: Has A-1043 shipped yet?
    tool: get_order
    args: { orderId: A-1043 }
  - prompt: When will my parcel arrive? The number is A-2210.
    tool: get_order
    args: { orderId: A-2210 }
  - prompt: Which city is A-1042 going to?
    tool: get_order
    args: { orderId: A-1042 }
  - prompt: A customer is asking about A-0977. What should I tell her?
    tool: get_order
    args: { orderId: A-0977 }

  - prompt: What's the weather in Lisbon?
    tool: get_weather
    args: { city: { $contains: Lisbon } }
  - prompt: Is it raining in Oslo right now?
    tool: get_weather
    args: { city: { $contains: Oslo } }
  - prompt: How warm is it in Madrid today?
    tool: get_weather
    args: { city: { $contains: Madrid } }
  - prompt: Will our driver in Bergen need a coat today?
    tool: get_weather
    args: { city: { $contains: Bergen } }

  - prompt: Find Ines Duarte.
    tool: search_contacts
    args: { query: { $contains: Ines } }
  - prompt: Who do we know at Tejo Bikes?
    tool: search_contacts
    args: { query: { $contains: Tejo } }
  - prompt: Show the leads we have at Fjord Sport.
    tool: search_contacts
    args: { query: { $contains: Fjord }, status: lead }
  - prompt: Which contacts at Tejo Bikes are no longer active?
    tool: search_contacts
    args: { query: { $contains: Tejo }, status: inactive }
  - prompt: List at most 3 people called Moen.
    tool: search_contacts
    args: { query: { $contains: Moen }, limit: 3 }

  - prompt: Thanks, that's all for today.
    tool: null
  - prompt: What is 12 times 12?
    tool: null
  - prompt: Write one friendly sentence to thank a customer for their order.
    tool: null
  - prompt: Please cancel order A-1042.
    tool: null
  - prompt: Why does it rain more in the mountains?
    tool: null
  - prompt: Process this text into upper case, "summer sale".
    tool: null
