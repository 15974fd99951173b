import { APIS } from '../../../dialect/entry.ts';
import { Badge, EffectBadge, Heading, Loaded } from '../parts.tsx';
import { useAnswer } from '../requests.ts';
import { linkTo, type Params, replaceAddress } from '../route.ts';
import type { Answer } from '../server.ts';
import { Findings, Policy } from './policy.tsx';
import { SideBySide } from './side-by-side.tsx';
import { ToolSwitch } from './tool-switch.tsx';
import { TryCall } from './try-call.tsx';

export function ToolPage({ params, visitor }: { params: Params; visitor: Answer<'visitor'> }) {
  const { name = '' } = params;
  const api = APIS.find((each) => each === params.api) ?? APIS[0];
  const asked = useAnswer('tool', { name, api });
  return (
    <div class="stack">
      <a class="back" href={linkTo('tools')}>
        All tools
      </a>
      <Loaded asked={asked}>
        {(tool) => (
          <>
            <Heading title={name} lead={<span class="text">{tool.description || 'No description.'}</span>}>
              <a class="button" href={linkTo('audit', { tool: name })}>
                See its calls
              </a>
            </Heading>
            <div class="row">
              <EffectBadge effect={tool.effect} />
              {tool.stage && <Badge tone="plain">{tool.stage}</Badge>}
              {!tool.offered && <Badge tone="bad">Hidden from every model by a rule</Badge>}
              <span class="faint">
                Fingerprint <code>{tool.fingerprint}</code>
              </span>
            </div>
            {tool.policy && <ToolSwitch name={name} visitor={visitor} />}
            <div class="columns">
              <Policy {...tool} />
              <Findings {...tool} />
            </div>
            <SideBySide
              tool={tool}
              api={api}
              onChoose={(chosen) => replaceAddress(linkTo('tool', { name, api: chosen }))}
            />
            {tool.policy && <TryCall tool={tool} visitor={visitor} />}
          </>
        )}
      </Loaded>
      {asked.error && <ToolSwitch name={name} visitor={visitor} isMissing />}
    </div>
  );
}
