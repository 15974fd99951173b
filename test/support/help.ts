/** The message of a developer's error without its last line, which names a page and is tested in test/reference. */
export const withoutHelp = (message) => message.replaceAll(/\nSee node_modules\/toolcrib\/docs\/\S+/g, '');
