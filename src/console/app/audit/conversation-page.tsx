import { Empty, Heading, Panel } from '../parts.tsx';
import { linkTo } from '../route.ts';
import { Export } from './audit-page.tsx';
import { RecordList } from './records.tsx';

export function ConversationPage({ id }: { id: string }) {
  const filter = { conversationId: id };
  return (
    <div class="stack">
      <a class="back" href={linkTo('audit')}>
        All records
      </a>
      <Heading title="Conversation" lead={<code>{id}</code>} />
      <Panel title="Timeline" aside={<Export filter={filter} />}>
        <RecordList filter={filter} timeline>
          <Empty title="No record of this conversation">It has made no call yet, or the id is mistyped.</Empty>
        </RecordList>
      </Panel>
    </div>
  );
}
